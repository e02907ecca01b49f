"""A safetensors file, memory-mapped: a query touches only its own rows of the vocabulary's table."""

import json
from typing import Any

import numpy as np

from .files import WEIGHTS, ModelFiles
from .transformer import BFLOAT16, Affine

_TYPES: dict[str, Any] = {"F32": np.float32, "F16": np.float16, "BF16": BFLOAT16, "F64": np.float64}
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


class Weights:
    """Float tensors by name, in their stored type, without the prefix that a task's head puts before the encoder."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._tensors: dict[str, np.ndarray] = {}
        try:
            content = np.asarray(np.memmap(files.folder / WEIGHTS, mode="r"))
            start = 8 + int.from_bytes(content[:8].tobytes(), "little")
            for name, tensor in json.loads(content[8:start].tobytes()).items():
                if tensor.get("dtype") in _TYPES:
                    path = [_OLD_NAMES.get(part, part) for part in name.split(".")]
                    first, last = tensor["data_offsets"]
                    data = content[start + first : start + last].view(_TYPES[tensor["dtype"]]).reshape(tensor["shape"])
                    self._tensors[".".join(path[path[0] in ("bert", "roberta", "model") :])] = data
        except (OSError, ValueError, KeyError) as error:
            raise files.damaged(WEIGHTS, error) from error

    def tensor(self, name: str, *shape: int | None) -> np.ndarray:
        """The tensor, which must have this shape, as kernels do not check their indices. None allows any size."""
        found = self._tensors.get(name, np.empty(()))
        if found.ndim != len(shape) or any(
            size not in (None, had) for size, had in zip(shape, found.shape, strict=True)
        ):
            raise self._files.damaged(WEIGHTS, f"{name} is missing, or has another shape than config.json implies")
        return found

    def affine(self, name: str, *shape: int) -> Affine:
        """The weight of this shape, and its bias or else zeros."""
        biased = f"{name}.bias" in self._tensors
        bias = self.tensor(f"{name}.bias", shape[0]) if biased else np.zeros(shape[0], np.float32)
        return Affine(self.tensor(f"{name}.weight", *shape), bias)
