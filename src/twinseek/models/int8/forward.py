"""A transformer's forward pass over sequences that lie end to end, with no padding.

No index is checked: every size comes from shapes that `Weights` has verified or `make_scratch` has set. A row's
result depends on its own sequence alone, so a text gets the same vector, bit for bit, in any batch.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from ...jit import simd_kernel
from .attention import Head, attend, turn
from .cpu import AMX
from .dense import ACTIVATE, ADD, GATE, WRITE, Bench, Dense, project
from .simd import LANES, filled, load, step, store, total
from .tile import switch_amx

# A module's numbers name its compiled kernels, so with this one they are compiled again when any part changes.
SOURCES = xxh3_64_intdigest(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))
CHUNK = 192 if AMX else 96  # rows that pass through a feed-forward block together, so that they stay in the L2 cache


class Network(NamedTuple):
    qkv: Dense
    output: Dense
    up: Dense  # if gated, each panel holds half activations and half their gates
    down: Dense
    norms: np.ndarray  # [norm, weight or bias, width], in the order of use
    local: np.ndarray
    post_norm: bool
    reach: int
    epsilon: float


class Scratch(NamedTuple):
    """The memory of one pass. The first three have a row for each token, and the next two for each of a chunk."""

    states: np.ndarray
    qkv: np.ndarray
    attended: np.ndarray
    normed: np.ndarray
    hidden: np.ndarray
    bench: Bench
    head: Head


@simd_kernel
def forward(
    network: Network, scratch: Scratch, starts: np.ndarray, turns: np.ndarray, first_only: bool, energy: np.ndarray
) -> int:
    """Makes `scratch.states` final, and counts them: each token's, or each sequence's first.

    `starts` ends with the number of tokens. `turns` is [global or local, cosine or sine, position, coordinate], or
    empty. Unless `energy` [layer, dense layer, input] is empty, the squares of the inputs are added to it.
    """
    x, qkv, attended, normed, hidden, bench, head = scratch
    rows, width = starts[-1], x.shape[1]
    layers, inner = network.down.balance.shape
    activate = ACTIVATE if network.up.terms.shape[2] == inner else GATE
    if bench.amx:
        switch_amx(True)

    for layer in range(layers):
        for top in range(0, rows, CHUNK):
            part = x[top : min(top + CHUNK, rows)]
            inputs = part if network.post_norm or layer == 0 else normed[: len(part)]
            _normalize(part, network.norms[2 * layer], network.epsilon, inputs)
            project(inputs, network.qkv, layer, WRITE, qkv[top:], bench, energy[layer:, 0])

        # A model that is read at its first token needs the rest of its last layer for that token alone.
        narrow = first_only and layer == layers - 1
        for number in range(len(starts) - 1):
            start, end = starts[number], starts[number + 1]
            if len(turns):
                turn(qkv[start:end], turns[network.local[layer]], 2 * width)
            reach = network.reach if network.local[layer] else end - start
            attend(qkv[start:end], reach, attended[number : number + 1] if narrow else attended[start:end], head)
            for column in range(0, width if narrow else 0, LANES):
                store(x, (number, column), load(x, (start, column)))
        rows = len(starts) - 1 if narrow else rows

        for top in range(0, rows, CHUNK):
            part = x[top : min(top + CHUNK, rows)]
            project(attended[top : top + len(part)], network.output, layer, ADD, part, bench, energy[layer:, 1])
            inputs = part if network.post_norm else normed[: len(part)]
            _normalize(part, network.norms[2 * layer + 1], network.epsilon, inputs)
            project(inputs, network.up, layer, activate, hidden, bench, energy[layer:, 2])
            project(hidden[: len(part)], network.down, layer, ADD, part, bench, energy[layer:, 3])

    if bench.amx:
        switch_amx(False)
    _normalize(x[:rows], network.norms[2 * layers], network.epsilon, x[:rows])
    return rows


@step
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
