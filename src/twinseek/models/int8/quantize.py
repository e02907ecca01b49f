"""Turns float weights into the kernels' int8 form.

Rounding to 8 bits is spoilt by a few inputs that are far larger than the rest. Two exact changes of basis remove
them: each input is scaled to balance it against its weights (SmoothQuant; Xiao et al., 2023), and blocks of inputs
are rotated by a Hadamard matrix with random signs (QuaRot; Ashkboos et al., 2024).
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from ..transformer import Affine, Layer, Transformer
from .cpu import VNNI
from .dense import Dense
from .simd import BLOCK, ZERO_POINT
from .tile import COLUMNS

_HADAMARD = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * (BLOCK.bit_length() - 1))
_ENERGY_FLOOR = 0.3  # of the mean: an input that is quiet in the probe may be loud in real text


def shapes(model: Transformer) -> list[tuple[int, int]]:
    """Outputs and inputs of the four dense layers, in the order of `Network`."""
    width, inner = model.width, len(model.layers[0].up.weight)
    return [(3 * width, width), (width, width), (inner * (2 if model.layers[0].gate else 1), width), (width, inner)]


def quantize(model: Transformer, denses: list[Dense], energy: np.ndarray | None = None) -> None:
    """Fills `denses`. `energy` is what `forward` measured on a first filling."""
    for number, layer in enumerate(model.layers):
        for kind, (dense, (weight, bias)) in enumerate(zip(denses, _joined(model, layer), strict=True)):
            outputs, depth = weight.shape
            strength = np.einsum("oi,oi->i", weight, weight)
            balance = (strength / (strength.mean() + 1e-30) + 1e-4) ** 0.25
            if energy is not None:
                heard = energy[number, kind, :depth]
                balance /= (heard / (heard.mean() + 1e-30) + _ENERGY_FLOOR) ** 0.25
            balance *= np.random.RandomState(0).choice([-1, 1], depth)  # this generator's stream is frozen
            weight /= balance
            rotated = (weight.reshape(-1, BLOCK) @ _HADAMARD).reshape(outputs, depth)
            steps = _steps(rotated)
            rotated /= steps[:, None]
            codes = np.rint(rotated, out=rotated).astype(np.int8)
            quads = codes.view(np.int32).reshape(-1, COLUMNS, depth // 4)
            dense.codes[number] = quads.swapaxes(1, 2).ravel().view(np.int8)
            dense.terms[number] = ZERO_POINT * rotated.sum(1), steps / BLOCK, bias
            dense.balance[number] = balance


def _steps(weights: np.ndarray) -> np.ndarray:
    """What 1 stands for in each output's codes.

    Without VNNI, two neighbouring products are summed in 16 bits, so the sum of their two codes has a limit too.
    """
    steps = np.abs(weights).max(1) / 127
    if not VNNI:
        limit = 32767 // (2 * ZERO_POINT) - 1  # rounding the two may add one
        steps = np.maximum(steps, np.abs(weights[:, ::2] + weights[:, 1::2]).max(1) / limit)
    return steps + 1e-20


def _joined(model: Transformer, layer: Layer) -> Iterator[Affine]:
    """The layer's four matrices as float32 copies, with their outputs in the order that the kernels read them."""

    def join(*parts: Affine) -> Affine:
        return Affine(*(np.concatenate(arrays) for arrays in zip(*map(Affine.floats, parts), strict=True)))

    width, head = model.width, model.head_width
    qkv = join(layer.query, layer.key, layer.value)
    for array in qkv:
        array[:width] *= head**-0.5 / np.log(2)
        if model.thetas:
            array[: 2 * width] = array[np.arange(2 * width).reshape(-1, 2, head // 2).swapaxes(1, 2).ravel()]
    yield qkv
    yield join(layer.output)
    if layer.gate:
        order = np.arange(2 * len(layer.up.weight)).reshape(2, -1, COLUMNS // 2).swapaxes(0, 1).ravel()
        yield Affine(*(array[order] for array in join(layer.up, layer.gate)))
    else:
        yield join(layer.up)
    yield join(layer.down)
