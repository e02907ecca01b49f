"""Vector top-n: a scan of one-bit codes, then exact cosines for every row that might be among the best.

The codes and their error bound are RaBitQ's (Gao and Long, 2024): the signs of a vector's offset from the centre,
after a fixed pseudo-random rotation.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from ...jit import brief_kernel, kernel, simd_kernel
from ...prefetch import prefetch
from ...vectors import HALF_SCALE, dot_rows, shifted_half
from .selection import cutoff, keep_best, key_score, key_scores, sort_key

BLOCK = 128  # rows whose codes are interleaved, so that the scan runs across rows
_SHORTLIST = 2  # times n: how many of the best estimates are always rescored
_CERTAIN = 10  # the best rows (or a tenth of n) that a row left out must be unlikely to beat
_ERROR = 0.6  # the estimate's standard error, in units of the query's norm times the row's scale
_MARGIN = 2.6  # standard errors; at 2, recall@10 on random vectors fell to .987
_STEP = 0.293  # half the best step of a uniform three-bit quantiser for a normal variable (Max, 1960)
_BARRED = np.float32(-1e30)


def _count_ones(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_popcount: Any = intrinsic(_count_ones)


@simd_kernel
def _rotate(values: np.ndarray, lanes: int) -> None:
    """Rotate `lanes` interleaved vectors in place: three rounds of sign flips and a Hadamard transform."""
    width = len(values) // lanes
    span = 64
    while 2 * span <= width:
        span *= 2
    state = np.uint64(1)
    for turn in range(3):
        start = 0 if turn % 2 == 0 else width - span  # the spans overlap, so any width is mixed
        part = values[start * lanes : (start + span) * lanes]
        for d in range(span):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            factor = np.float32((1.0 - 2.0 * np.float64(state >> np.uint64(63))) / np.sqrt(span))
            for i in range(np.uint64(d * lanes), np.uint64((d + 1) * lanes)):
                part[i] *= factor
        stride = np.uint64(lanes)
        while stride < len(part):
            for at in range(0, len(part), 2 * np.int64(stride)):
                for i in range(np.uint64(at), np.uint64(at) + stride):
                    part[i], part[i + stride] = part[i] + part[i + stride], part[i] - part[i + stride]
            stride += stride


@simd_kernel
def quantise(bits: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes as (block, word, row), and for each row a scale and a shift as (block, 2, row)."""
    count, dimensions = bits.shape
    words, blocks = (dimensions + 63) // 64, (count + BLOCK - 1) // BLOCK
    codes, factors = np.zeros((blocks, words, BLOCK), np.uint64), np.zeros((blocks, 2, BLOCK), np.float32)
    offsets, sizes = np.empty((words * 64, BLOCK), np.float32), np.empty(BLOCK, np.float32)
    for block in range(blocks):
        offsets.fill(0)
        sizes.fill(1e-30)
        for i in range(min(BLOCK, count - block * BLOCK)):
            for d in range(dimensions):
                offsets[d, i] = shifted_half(bits[block * BLOCK + i, d])
        scales, shifts = factors[block, 0], factors[block, 1]
        for d in range(dimensions):
            for i in range(BLOCK):
                offsets[d, i] = offsets[d, i] * HALF_SCALE - centre[d]
                scales[i] += offsets[d, i] * offsets[d, i]
                shifts[i] += offsets[d, i] * centre[d]
        _rotate(offsets.reshape(-1), BLOCK)
        for d in range(words * 64):
            word = codes[block, d // 64]
            for i in range(BLOCK):
                word[i] |= np.uint64(offsets[d, i] > 0) << np.uint64(d % 64)
                sizes[i] += abs(offsets[d, i])
        for i in range(BLOCK):
            scales[i] /= sizes[i]
    return codes, factors


@simd_kernel
def _ceilings(
    codes: np.ndarray, factors: np.ndarray, centre: np.ndarray, allowed: np.ndarray, query: np.ndarray, out: np.ndarray
) -> None:
    """For each row, a cosine that it is unlikely to exceed."""
    words = codes.shape[1]
    offset = np.zeros(words * 64, np.float32)
    squares = along = np.float32(0)
    for d in range(len(query)):
        offset[d] = query[d] - centre[d]
        squares += offset[d] * offset[d]
        along += query[d] * centre[d]
    _rotate(offset, 1)
    step = np.float32(_STEP * np.sqrt(squares / len(offset)) + 1e-30)
    planes = np.zeros((words, 3), np.uint64)  # the offset is about step * (±1 ±2 ±4), one bit plane for each sign
    for d in range(len(offset)):
        level = np.uint64(min(max(offset[d] / (2 * step) + 4, 0.0), 7.0))
        for plane in range(3):
            planes[d // 64, plane] |= (level >> np.uint64(plane) & np.uint64(1)) << np.uint64(d % 64)
    agreeing = np.float32(7 * len(offset) * step + _MARGIN * _ERROR * np.sqrt(squares))

    differing = np.empty(BLOCK, np.uint64)
    for block in range(len(codes)):
        for i in range(BLOCK):
            differing[i] = 0
        for word in range(words):
            ahead = ((block + 1) * words + word) * BLOCK
            prefetch(codes, ahead, ahead + BLOCK, True)
            ones, twos, fours = planes[word, 0], planes[word, 1], planes[word, 2]
            for i in range(BLOCK):
                code = codes[block, word, i]
                differing[i] += (
                    _popcount(code ^ ones)
                    + (_popcount(code ^ twos) << np.uint64(1))
                    + (_popcount(code ^ fours) << np.uint64(2))
                )
        prefetch(factors, (block + 1) * 2 * BLOCK, (block + 2) * 2 * BLOCK, True)
        first = np.uint64(block * BLOCK)
        for i in range(BLOCK):
            product = agreeing - (step + step) * np.float32(np.int32(differing[i]))
            out[first + np.uint64(i)] = along + factors[block, 1, i] + factors[block, 0, i] * product
    for row in range(len(allowed)):
        out[row] = out[row] if allowed[row] else _BARRED


@simd_kernel
def _column_tops(grid: np.ndarray) -> np.ndarray:
    tops = np.full(grid.shape[1], _BARRED, np.float32)
    for line in range(len(grid)):
        for column in range(len(tops)):
            tops[column] = grid[line, column] if grid[line, column] > tops[column] else tops[column]
    return tops


@simd_kernel
def _take(grid: np.ndarray, tops: np.ndarray, least: np.float32, rows: np.ndarray, count: int) -> int:
    """Append the rows whose ceiling reaches `least`, and strike them from the grid."""
    least = max(least, _BARRED / np.float32(2))
    for column in range(len(tops)):
        if tops[column] >= least:
            for line in range(len(grid)):
                if grid[line, column] >= least and grid[line, column] > _BARRED:
                    rows[count] = line * len(tops) + column
                    grid[line, column] = _BARRED
                    count += 1
    return count


@kernel
def _nth_best(scores: np.ndarray, n: int) -> np.float32:
    keys = np.empty(len(scores), np.int64)
    for i in range(len(scores)):
        keys[i] = sort_key(scores[i], i)
    return key_score(cutoff(keys, n))


@kernel
def shortlist(
    bits: np.ndarray,
    codes: np.ndarray,
    factors: np.ndarray,
    centre: np.ndarray,
    allowed: np.ndarray,
    query: np.ndarray,
    n: int,
) -> tuple[np.ndarray, np.ndarray]:
    """At least `n` rows, if so many are allowed, with their exact cosines. An empty `allowed` allows every row."""
    # Rows are laid in a grid. Its columns' maxima are few, and stand in for the rows when thresholds are chosen.
    columns = (8 * _SHORTLIST * n + 1024) // 32 * 32 + 16
    ceilings = np.empty((len(codes) * BLOCK // columns + 1) * columns, np.float32)
    _ceilings(codes, factors, centre, allowed, query, ceilings)
    ceilings[len(bits) :].fill(_BARRED)
    grid = ceilings.reshape(-1, columns)
    tops = _column_tops(grid)

    rows = np.empty(len(bits), np.int64)
    likely = _take(grid, tops, _nth_best(tops, _SHORTLIST * n), rows, 0)
    scores = dot_rows(bits, rows[:likely], query)
    if likely == 0:
        return rows[:0], scores
    count = _take(grid, tops, _nth_best(scores, max(_CERTAIN, n // 10)), rows, likely)
    return rows[:count], np.concatenate((scores, dot_rows(bits, rows[likely:count], query)))


@brief_kernel
def best_of(rows: np.ndarray, scores: np.ndarray, ranks: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    keys, rows = np.empty(len(rows), np.int64), rows.copy()
    for i in range(len(rows)):
        keys[i] = sort_key(scores[i], ranks[rows[i]])
    kept = keep_best(keys, rows, len(rows), n)
    return rows[:kept], key_scores(keys[:kept])
