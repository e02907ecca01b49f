"""Runs a transformer on OpenVINO."""

from queue import SimpleQueue
from typing import Any

import numpy as np

from ..once import Once
from ..transformer import Transformer
from .graph import build, feed
from .library import ov


class FloatRuntime:
    def __init__(self, model: Transformer, first_only: bool, cores: int) -> None:
        self._model, self._first_only, self._cores = model, first_only, cores
        self._idle = Once(self._compile, per_process=True)

    def _compile(self) -> SimpleQueue[Any]:
        core = ov.Core()
        bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        # With two streams, ModernBERT's graph in bf16 has killed the process (SIGFPE) on a Xeon with AMX.
        streams = 1 if bf16 and self._model.thetas else self._cores
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": self._cores,
            "ENABLE_CPU_PINNING": False,
        }
        compiled = core.compile_model(build(self._model, self._first_only), "CPU", settings)
        idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(streams):
            idle.put(compiled.create_infer_request())
        return idle

    def __call__(self, states: np.ndarray, starts: np.ndarray) -> np.ndarray:
        lengths = np.diff(starts)
        present = np.arange(lengths.max()) < lengths[:, None]
        padded = np.zeros((*present.shape, states.shape[1]), np.float32)
        padded[present] = states
        inputs, idle = feed(self._model, padded, present), self._idle()
        request = idle.get()
        try:
            final = request.infer(inputs, share_inputs=True, share_outputs=True)[0]
            return final[:, 0].copy() if self._first_only else final[present]
        finally:
            idle.put(request)
