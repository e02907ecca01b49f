"""The working memory of the kernels. They check no index, so every size that they rely on is set here."""

from math import prod

import numpy as np

from ..transformer import Transformer
from .attention import GROUP, Head
from .cache import aligned
from .dense import Bench
from .forward import CHUNK, Scratch
from .simd import LANES
from .tile import AMX_ROWS, COLUMNS

_TANH_GELU = (1.595769, 0.0713548, 0)
# Each activation as x·sigmoid(ax + bx³ + cx⁵). The fit to GELU is within 3e-5.
_CURVES = {
    "gelu": (1.595016, 0.0740113, -0.000703036),
    "gelu_new": _TANH_GELU,
    "gelu_pytorch_tanh": _TANH_GELU,
    "silu": (1, 0, 0),
    "relu": (1e6, 0, 0),
}


def _floats(*shape: int) -> np.ndarray:
    return aligned(4 * prod(shape)).view(np.float32).reshape(shape)


def make_scratch(model: Transformer, tokens: int, amx: bool) -> Scratch:
    """Memory for one pass at a time, of up to this many tokens."""
    width, head_width, inner = model.width, model.head_width, len(model.layers[0].up.weight)
    chunk, deepest = min(tokens, CHUNK), max(width, inner)
    lanes = _floats(2, LANES)
    lanes[0] = np.arange(LANES)
    return Scratch(
        states=_floats(tokens, width),
        qkv=_floats(tokens, 3 * width + 16),  # an odd number of cache lines, so that rows spread over the cache
        attended=_floats(tokens, width),
        normed=_floats(chunk, width),
        hidden=_floats(chunk, inner + 16),
        bench=Bench(
            codes=aligned((chunk + AMX_ROWS) * deepest),
            scales=_floats(chunk),
            rotated=_floats(deepest),
            tile=_floats(AMX_ROWS, COLUMNS),
            activation=np.array(_CURVES[model.activation], np.float32) / -np.log(np.float32(2)),
            amx=amx,
        ),
        head=Head(
            queries=_floats(tokens, head_width // 2),
            keys=_floats(tokens + GROUP, head_width // 2),
            values=_floats(tokens // 2 + 1, head_width),
            block=_floats(head_width // 2, LANES),
            scores=_floats(tokens + GROUP, LANES),
            mixed=_floats(GROUP, LANES),
            lanes=lanes,
        ),
    )
