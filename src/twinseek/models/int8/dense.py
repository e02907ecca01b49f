"""Dense layers in 8-bit integers: round the inputs, multiply tile by tile, and finish each tile while it is at hand."""

from typing import NamedTuple

import numpy as np

from .simd import (
    BLOCK,
    LANES,
    ZERO_POINT,
    Vector,
    as_floats,
    exp2,
    filled,
    hadamard,
    inlined,
    larger,
    largest,
    load,
    load_one,
    magnitude,
    smaller,
    step,
    store,
    store_bytes,
)
from .tile import AMX_ROWS, COLUMNS, ROWS, multiply_tile

WRITE, ADD, ACTIVATE, GATE = map(np.intp, range(4))  # not Python ints: numba would compile `project` once for each


class Dense(NamedTuple):
    """One dense layer of every transformer layer, quantised. The first axis of each array is the layer."""

    codes: np.ndarray  # int8, panel after panel
    terms: np.ndarray  # [offset or scale or bias, output]
    balance: np.ndarray  # multiplies the inputs before they are rotated


class Bench(NamedTuple):
    """What `project` works with."""

    codes: np.ndarray  # the inputs as bytes, with room for a last whole tile
    scales: np.ndarray
    rotated: np.ndarray  # one row
    tile: np.ndarray  # int32 sums, typed as floats
    activation: np.ndarray  # a, b, c of x / (1 + 2 ** (ax + bx³ + cx⁵))
    amx: bool


@step
def project(
    x: np.ndarray, dense: Dense, layer: int, finish: np.intp, out: np.ndarray, bench: Bench, energy: np.ndarray
) -> None:
    """A dense layer. `finish` says how its outputs reach `out`."""
    _quantize(x, dense.balance[layer], bench, energy)
    rows, depth = len(x), dense.balance.shape[1]
    terms, tile, height = dense.terms[layer], bench.tile, AMX_ROWS if bench.amx else ROWS
    curve = load_one(bench.activation, 0), load_one(bench.activation, 1), load_one(bench.activation, 2)
    tiles = (rows + height - 1) // height
    pace = (COLUMNS + tiles - 1) // tiles  # the tiles share the fetching of the next panel
    for left in range(0, terms.shape[1], COLUMNS):
        panel = np.intp(dense.codes[layer].ctypes.data) + left * depth
        ahead = panel + depth * COLUMNS
        for top in range(0, rows, height):
            count, inputs = min(height, rows - top), np.intp(bench.codes.ctypes.data) + top * depth
            multiply_tile(bench.amx, count, inputs, panel, depth, tile.ctypes.data, ahead, pace)
            ahead += pace * depth
            for row in range(top, top + count):
                scale = load_one(bench.scales, row)
                for column in range(0, COLUMNS // 2 if finish == GATE else COLUMNS, LANES):
                    y = _output(load(tile, (row - top, column)), scale, terms, left + column)
                    if finish == WRITE:
                        store(out, (row, left + column), y)
                    elif finish == ADD:
                        store(out, (row, left + column), y + load(out, (row, left + column)))
                    elif finish == ACTIVATE:
                        store(out, (row, left + column), _activate(y, curve))
                    else:
                        other = column + COLUMNS // 2
                        gate = _output(load(tile, (row - top, other)), scale, terms, left + other)
                        store(out, (row, left // 2 + column), _activate(y, curve) * gate)


@step
def _quantize(x: np.ndarray, balance: np.ndarray, bench: Bench, energy: np.ndarray) -> None:
    """Each row as bytes with a scale of its own, after a rotation that spreads its outliers over all coordinates."""
    rows, depth, rotated = len(x), len(balance), bench.rotated
    for row in range(rows):
        # Three loops: in one, LLVM hands vectors of different lengths over through general registers.
        for column in range(0, depth, LANES):
            store(rotated, column, load(x, (row, column)) * load(balance, column))
        for block in range(0, depth, BLOCK):
            hadamard(rotated, block)
        peaks = filled(1e-20)
        for column in range(0, depth, LANES):
            peaks = larger(peaks, magnitude(load(rotated, column)))
        bench.scales[row] = largest(peaks) / np.float32(ZERO_POINT)
        factor = np.float32(1) / bench.scales[row]
        for column in range(0, depth, LANES):
            store_bytes(bench.codes, row * depth + column, load(rotated, column) * factor)
        for column in range(0, depth if len(energy) else 0, LANES):
            store(energy, (0, column), load(energy, (0, column)) + load(x, (row, column)) * load(x, (row, column)))


@inlined
def _output(sums: Vector, scale: Vector, terms: np.ndarray, column: int) -> Vector:
    centred = as_floats(sums) - load(terms, (0, column))
    return centred * load(terms, (1, column)) * scale + load(terms, (2, column))


@inlined
def _activate(x: Vector, curve: tuple[Vector, Vector, Vector]) -> Vector:
    square = smaller(x * x, 50)  # past this the polynomial turns back
    power = x * (curve[0] + square * (curve[1] + square * curve[2]))
    return x / (exp2(larger(smaller(power, 40), -40)) + 1)
