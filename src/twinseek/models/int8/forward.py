"""A transformer's forward pass over sequences that lie end to end, with no padding.

No index is checked: every size comes from shapes that `Weights` has verified. A row's result depends on its own
sequence alone, so a text gets the same vector, bit for bit, in any batch.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from ...jit import simd_kernel
from .simd import (
    BLOCK,
    LANES,
    Vector,
    exp2,
    filled,
    hadamard,
    larger,
    largest,
    load,
    load_one,
    magnitude,
    smaller,
    store,
    store_bytes,
    swap_pairs,
    total,
)
from .tile import COLUMNS, ROWS, multiply_tile

ZERO_POINT = 128  # inputs are unsigned bytes
_CHUNK = 16 * ROWS  # rows that pass through a feed-forward block together: their hidden states stay in the L2 cache
_GROUP = 8  # keys, or coordinates of values, that attention sums at once
_WRITE, _ADD, _ACTIVATE, _GATE = np.arange(4)  # not Python ints: numba would compile `_project` once for each

_step = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)
_inlined = register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, forceinline=True)


class Dense(NamedTuple):
    """One dense layer of every transformer layer, quantised. The first axis of each array is the layer."""

    codes: np.ndarray  # int8 [panel of COLUMNS outputs, 4 inputs, output, input], flat within a panel
    terms: np.ndarray  # [offset or scale or bias, output]
    balance: np.ndarray  # multiplies the inputs before they are rotated


class Network(NamedTuple):
    qkv: Dense
    output: Dense
    up: Dense  # if gated, each panel holds half activations and half their gates
    down: Dense
    norms: np.ndarray  # [norm, weight or bias, width], in the order of use
    local: np.ndarray
    activation: np.ndarray  # a, b, c of x / (1 + 2 ** (ax + bx³ + cx⁵))
    post_norm: bool
    head_width: int
    reach: int
    epsilon: float


class _Scratch(NamedTuple):
    codes: np.ndarray
    scales: np.ndarray
    rotated: np.ndarray
    tile: np.ndarray
    queries: np.ndarray
    scores: np.ndarray
    lanes: np.ndarray


@simd_kernel
def forward(
    network: Network, states: np.ndarray, starts: np.ndarray, turns: np.ndarray, first_only: bool, energy: np.ndarray
) -> np.ndarray:
    """The final state of every token, or of each sequence's first. `starts` ends with the number of tokens.

    `turns` is [global or local, cosine or sine, position, coordinate], or empty. Unless `energy` [layer, dense layer,
    input] is empty, the squares of the balanced inputs are added to it.
    """
    rows, width = states.shape
    layers, inner = network.down.balance.shape
    deepest, chunk = max(width, inner), min(rows, _CHUNK)
    x, attended, normed, hidden = (
        _floats(rows, width),
        _floats(rows, width),
        _floats(chunk, width),
        _floats(chunk, inner),
    )
    qkv = _floats(rows + _GROUP, 3 * width + 16)  # an odd number of cache lines, so that rows spread over the cache
    scratch = _Scratch(
        np.empty((chunk + ROWS) * deepest, np.uint8),
        np.empty(chunk, np.float32),
        _floats(1, deepest)[0],
        _floats(ROWS, COLUMNS),
        _floats(network.head_width, LANES),
        _floats(rows + _GROUP, LANES),
        np.empty(LANES, np.float32),
    )
    for lane in range(LANES):
        scratch.lanes[lane] = lane
    for row in range(rows + _GROUP):
        if row < rows:
            _copy(states[row], x[row])
        else:
            qkv[row] = 0
    activate = _ACTIVATE if network.up.terms.shape[2] == inner else _GATE

    for layer in range(layers):
        for top in range(0, rows, _CHUNK):
            part = x[top : min(top + _CHUNK, rows)]
            inputs = part if network.post_norm or layer == 0 else normed[: len(part)]
            _normalize(part, network.norms[2 * layer], network.epsilon, inputs)
            _project(inputs, network, network.qkv, layer, _WRITE, qkv[top:], scratch, energy[layer:, 0])

        # A model that is read at its first token needs the rest of its last layer for that token alone.
        narrow = first_only and layer == layers - 1
        for number in range(len(starts) - 1):
            start, length = starts[number], starts[number + 1] - starts[number]
            if len(turns):
                _turn(qkv[start : start + length], turns[network.local[layer]], 2 * width)
            reach = network.reach if network.local[layer] else length
            out = attended[number : number + 1] if narrow else attended[start : start + length]
            _attend(qkv[start:], length, reach, out, scratch)
            if narrow:
                _copy(x[start], x[number])
        rows = len(starts) - 1 if narrow else rows

        for top in range(0, rows, _CHUNK):
            part = x[top : min(top + _CHUNK, rows)]
            _project(
                attended[top : top + len(part)], network, network.output, layer, _ADD, part, scratch, energy[layer:, 1]
            )
            inputs = part if network.post_norm else normed[: len(part)]
            _normalize(part, network.norms[2 * layer + 1], network.epsilon, inputs)
            _project(inputs, network, network.up, layer, activate, hidden, scratch, energy[layer:, 2])
            _project(hidden[: len(part)], network, network.down, layer, _ADD, part, scratch, energy[layer:, 3])

    _normalize(x[:rows], network.norms[2 * layers], network.epsilon, x[:rows])
    return x[:rows]


@register_jitable(no_cfunc_wrapper=True)
def _floats(rows: int, columns: int) -> np.ndarray:
    """An array that starts on a cache line."""
    spare = np.empty(rows * columns + 16, np.float32)
    start = -np.intp(spare.ctypes.data) % 64 // 4
    return spare[start : start + rows * columns].reshape(rows, columns)


@_step
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for column in range(0, len(source), LANES):
        store(target, column, load(source, column))


@_step
def _normalize(x: np.ndarray, norm: np.ndarray, epsilon: float, out: np.ndarray) -> None:
    rows, width = x.shape
    for row in range(rows):
        sums, squares = filled(0), filled(0)
        for column in range(0, width, LANES):
            sums += load(x, (row, column))
        mean = total(sums) / np.float32(width)
        for column in range(0, width, LANES):
            centred = load(x, (row, column)) - mean
            squares += centred * centred
        factor = np.float32(1) / np.sqrt(total(squares) / np.float32(width) + np.float32(epsilon))
        for column in range(0, width, LANES):
            standard = (load(x, (row, column)) - mean) * factor
            store(out, (row, column), standard * load(norm, (0, column)) + load(norm, (1, column)))


@_step
def _quantize(x: np.ndarray, balance: np.ndarray, scratch: _Scratch, energy: np.ndarray) -> None:
    """Each row as bytes with a scale of its own, after a rotation that spreads its outliers over all coordinates."""
    rows, depth = x.shape
    rotated = scratch.rotated
    for row in range(rows):
        for column in range(0, depth, LANES):
            store(rotated, column, load(x, (row, column)) * load(balance, column))
        for column in range(0, depth if len(energy) else 0, LANES):
            store(energy, (0, column), load(energy, (0, column)) + load(rotated, column) * load(rotated, column))
        peaks = filled(1e-20)
        for block in range(0, depth, BLOCK):
            hadamard(rotated, block)
        for column in range(0, depth, LANES):
            peaks = larger(peaks, magnitude(load(rotated, column)))
        scratch.scales[row] = largest(peaks) / np.float32(127)
        factor = np.float32(1) / scratch.scales[row]
        for column in range(0, depth, LANES):
            store_bytes(scratch.codes, row * depth + column, load(rotated, column) * factor + (ZERO_POINT + 0.5))


@_step
def _project(
    x: np.ndarray,
    network: Network,
    dense: Dense,
    layer: int,
    finish: int,
    out: np.ndarray,
    scratch: _Scratch,
    energy: np.ndarray,
) -> None:
    """A dense layer. `finish` says how its outputs reach `out`."""
    _quantize(x, dense.balance[layer], scratch, energy)
    rows, depth = x.shape
    terms, tile, size = dense.terms[layer], scratch.tile, depth * COLUMNS
    curve = load_one(network.activation, 0), load_one(network.activation, 1), load_one(network.activation, 2)
    for left in range(0, terms.shape[1], COLUMNS):
        panel = np.intp(dense.codes[layer].ctypes.data) + left * depth
        for top in range(0, rows, ROWS):
            ahead = panel + size + top // ROWS * size // 2 if top < 2 * ROWS else panel
            multiply_tile(np.intp(scratch.codes.ctypes.data) + top * depth, panel, depth, tile.ctypes.data, ahead)
            for row in range(top, min(top + ROWS, rows)):
                scale = load_one(scratch.scales, row)
                for column in range(0, COLUMNS // 2 if finish == _GATE else COLUMNS, LANES):
                    y = _output(load(tile, (row - top, column)), scale, terms, left + column)
                    if finish == _WRITE:
                        store(out, (row, left + column), y)
                    elif finish == _ADD:
                        store(out, (row, left + column), y + load(out, (row, left + column)))
                    elif finish == _ACTIVATE:
                        store(out, (row, left + column), _activate(y, curve))
                    else:
                        other = column + COLUMNS // 2
                        gate = _output(load(tile, (row - top, other)), scale, terms, left + other)
                        store(out, (row, left // 2 + column), _activate(y, curve) * gate)


@_inlined
def _output(sums: Vector, scale: Vector, terms: np.ndarray, column: int) -> Vector:
    return (sums - load(terms, (0, column))) * load(terms, (1, column)) * scale + load(terms, (2, column))


@_inlined
def _activate(x: Vector, curve: tuple[Vector, Vector, Vector]) -> Vector:
    square = smaller(x * x, 50)  # past this the polynomial turns back
    power = x * (curve[0] + square * (curve[1] + square * curve[2]))
    return x / (exp2(larger(smaller(power, 40), -40)) + 1)


@_step
def _turn(qkv: np.ndarray, turns: np.ndarray, columns: int) -> None:
    """Rotary positions. The weights were reordered so that the two coordinates of a pair are neighbours."""
    head_width = turns.shape[2]
    for row in range(len(qkv)):
        for lane in range(0, head_width, LANES):
            cosine, sine = load(turns, (0, row, lane)), load(turns, (1, row, lane))
            for column in range(lane, columns, head_width):
                x = load(qkv, (row, column))
                store(qkv, (row, column), x * cosine + swap_pairs(x) * sine)


@_step
def _attend(qkv: np.ndarray, length: int, reach: int, out: np.ndarray, scratch: _Scratch) -> None:
    """Attention for the first `len(out)` tokens of a sequence. Each lane is a query, so softmax never crosses lanes.

    The queries are already scaled, and for powers of two.
    """
    queries, scores = scratch.queries, scratch.scores
    width, head_width, stride = out.shape[1], len(queries), qkv.shape[1]
    for head in range(0, width, head_width):
        for top in range(0, len(out), LANES):
            count = min(LANES, len(out) - top)
            first, last = max(0, top - reach), min(length, top + count + reach)
            for coordinate in range(head_width):
                store(queries, (coordinate, 0), filled(0))
            _transpose(qkv, top, head, count, head_width, queries, 0, 0)
            for key in range(first, last, _GROUP):
                _weigh(qkv[key], width + head, stride, 1, queries, scores[key - first :])

            peaks, sums = filled(-np.inf), filled(0)
            for key in range(first, last):
                score = load(scores, (key - first, 0))
                if key < top + count - 1 - reach or key > top + reach:
                    score -= larger(magnitude(load(scratch.lanes, 0) + (top - key)) - reach, 0) * 1e30
                    store(scores, (key - first, 0), score)
                peaks = larger(peaks, score)
            for key in range(last - first):
                share = exp2(larger(load(scores, (key, 0)) - peaks, -40))
                store(scores, (key, 0), share)
                sums += share

            for coordinate in range(0, head_width, _GROUP):
                _weigh(
                    qkv[first], 2 * width + head + coordinate, 1, stride, scores[: last - first], queries[coordinate:]
                )
            factors = 1 / sums
            for coordinate in range(head_width):
                store(queries, (coordinate, 0), load(queries, (coordinate, 0)) * factors)
            _transpose(queries, 0, 0, head_width, count, out, top, head)


@_inlined
def _transpose(
    source: np.ndarray, top: int, left: int, rows: int, columns: int, target: np.ndarray, to_top: int, to_left: int
) -> None:
    for row in range(rows):
        for column in range(columns):
            target[np.uintp(to_top + column), np.uintp(to_left + row)] = source[
                np.uintp(top + row), np.uintp(left + column)
            ]


@_inlined
def _weigh(weights: np.ndarray, at: int, across: int, along: int, rows: np.ndarray, out: np.ndarray) -> None:
    """out[i] = Σ weights[at + i·across + j·along] · rows[j], for the `_GROUP` first i. `weights` may run on."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = filled(0)
    for row in range(len(rows)):
        x, start = load(rows, (row, 0)), at + row * along
        s0 += x * load_one(weights, start)
        s1 += x * load_one(weights, start + across)
        s2 += x * load_one(weights, start + 2 * across)
        s3 += x * load_one(weights, start + 3 * across)
        s4 += x * load_one(weights, start + 4 * across)
        s5 += x * load_one(weights, start + 5 * across)
        s6 += x * load_one(weights, start + 6 * across)
        s7 += x * load_one(weights, start + 7 * across)
    for row, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        store(out, (row, 0), sums)
