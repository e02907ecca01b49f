"""Exact BM25 top-n over a segment's postings, a window of rows at a time.

As in MaxScore (Turtle and Flood, 1995), a window is left once its remaining terms cannot lift any row into the top.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...jit import brief_kernel, inner_kernel, kernel
from ..protocol import K1, B
from .selection import keep_best, key_score, key_scores, sort_key

_WINDOW = 8192  # rows whose running scores stay in the first-level cache
_SLACK = 1.0001  # a bound must stay above every rounded score
_LINE = 16  # postings or scores in a cache line
_STRIDE = 4 * _LINE
_UNITS = 2.0**30  # in the highest score that a query can give


@brief_kernel
def look_up(dictionary: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The number of each term in a sorted dictionary, or -1. The searches go in step, so their cache misses overlap."""
    numbers, size = np.zeros(len(terms), np.int64), len(dictionary)
    while size > 1:
        half = size >> 1
        for i, term in enumerate(terms):
            numbers[i] += half * (dictionary[numbers[i] + half - 1] < term)
        size -= half
    for i, term in enumerate(terms):
        if dictionary[numbers[i]] != term:
            numbers[i] = -1
    return numbers


@brief_kernel
def add_frequencies(
    dictionary: np.ndarray, starts: np.ndarray, dead: np.ndarray, terms: np.ndarray, frequencies: np.ndarray
) -> None:
    """Add how many live rows hold each term. `dead` counts the deleted ones, or is empty."""
    for i, number in enumerate(look_up(dictionary, terms)):
        if number >= 0:
            frequencies[i] += starts[number + 1] - starts[number] - (dead[number] if len(dead) else 0)


@kernel
def top_by_terms(
    dictionary: np.ndarray,
    starts: np.ndarray,
    peaks: np.ndarray,
    posting_rows: np.ndarray,
    posting_counts: np.ndarray,
    posting_lengths: np.ndarray,
    ranks: np.ndarray,
    allowed: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    bonuses: np.ndarray,
    mean_length: float,
    n: int,
    floor: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and scores of the best `n`, as far as they reach `floor`. An empty `allowed` allows every row.

    Shares are whole numbers of a unit that the query fixes, so a total does not depend on the order of its terms.
    """
    base, slope = np.float32(K1 * (1 - B)), np.float32(K1 * B / mean_length)
    scale = _UNITS / (sum(weights) + sum(bonuses) + 1e-30)

    # The terms that occur, from the one that can add least to the one that can add most.
    numbers = look_up(dictionary, terms)
    order, bounds = np.empty(len(terms), np.int64), np.empty(len(terms))
    present = 0
    for t, number in enumerate(numbers):
        if number >= 0:
            bound = (bonuses[t] + weights[t] / (1 + base / peaks[number, 0] + slope * peaks[number, 1])) * scale
            bound, at = bound * _SLACK + 1, present
            while at > 0 and bounds[at - 1] > bound:
                order[at], bounds[at] = order[at - 1], bounds[at - 1]
                at -= 1
            order[at], bounds[at] = t, bound
            present += 1
    reach, cursors, ends = np.empty(present), np.empty(present, np.int64), np.empty(present, np.int64)
    for i in range(present):
        reach[i] = bounds[i] + (reach[i - 1] if i else 0.0)  # the most that terms 0..i can add together
        cursors[i], ends[i] = starts[numbers[order[i]]], starts[numbers[order[i]] + 1]

    keys, rows = np.empty(2 * n + _WINDOW, np.int64), np.empty(2 * n + _WINDOW, np.int64)
    totals, shares = np.zeros(_WINDOW, np.int32), np.empty(_WINDOW, np.int32)
    postings, kept = (posting_rows, posting_counts, posting_lengths), 0
    for first in range(0, len(ranks), _WINDOW):
        least, best = max(floor / _SLACK, 1.0), 0.0  # `best` is at least the highest total so far
        for i in range(present - 1, -1, -1):
            if best + reach[i] < least:
                break
            term = np.float32(weights[order[i]] * scale), np.float32(bonuses[order[i]] * scale), base, slope
            cursors[i], highest = _add_term(postings, cursors[i], ends[i], first, term, shares, totals)
            best = max(best, float(highest))
        if best >= least:
            kept = _collect(totals, np.int32(least), first, allowed, ranks, keys, rows, kept)
        if best > 0:
            totals.fill(0)
        if kept >= 2 * n:
            kept = keep_best(keys, rows, kept, n)
            floor = max(floor, float(key_score(min(keys[:kept]))))
    kept = keep_best(keys, rows, kept, n)
    return rows[:kept], key_scores(keys[:kept])


@inner_kernel
def _advance(rows: np.ndarray, at: int, end: int, row: int) -> int:
    """The first posting from `at` that is not before the row. It reads forwards, as the processor expects."""
    while at + _LINE <= end and rows[np.uint64(at + _LINE - 1)] < row:
        at += _LINE
    before = 0
    for p in range(np.uint64(at), np.uint64(min(at + _LINE, end))):
        before += rows[p] < row
    return at + before


@inner_kernel
def _add_term(
    postings: tuple, at: int, end: int, first: int, term: tuple, shares: np.ndarray, totals: np.ndarray
) -> tuple[int, np.int32]:
    """Add a term's shares to the window from `first`. Gives its next posting, and the highest total that it touched."""
    rows, counts, lengths = postings
    weight, bonus, base, slope = term
    end = max(min(end, len(rows)), 0)
    at = _advance(rows, min(max(at, 0), end), end, first)
    stop = _advance(rows, at, min(end, at + _WINDOW), first + _WINDOW)
    start, size = np.uint64(at), np.uint64(stop - at)
    for p in range(np.uint64(min(-((at - stop) // _STRIDE) * _STRIDE, len(rows) - at))):  # whole vectors are quicker
        count = np.float32(counts[start + p])
        share = bonus + weight * count / (count + base + slope * np.float32(lengths[start + p]))
        shares[p] = np.int32(max(share, np.float32(1)))
    highest = np.int32(0)
    for p in range(size):
        cell = rows[start + p] & np.uint32(_WINDOW - 1)
        totals[cell] = total = np.int32(totals[cell] + shares[p])
        highest = max(highest, total)
    return stop, highest


@inner_kernel
def _any_reaches(totals: np.ndarray, least: np.int32) -> bool:
    reached = False
    for cell in range(len(totals)):
        reached |= totals[cell] >= least
    return reached


@inner_kernel
def _collect(
    totals: np.ndarray,
    least: np.int32,
    first: int,
    allowed: np.ndarray,
    ranks: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    kept: int,
) -> int:
    """Append the allowed rows of the window whose totals reach `least`."""
    for cell in range(np.uint64(max(min(_WINDOW, len(allowed) - first), 0))):
        totals[cell] *= allowed[np.uint64(first) + cell]
    for start in range(0, _WINDOW, _STRIDE):
        if not _any_reaches(totals[start : start + _STRIDE], least):
            continue
        reached = np.uint64(0)  # a bit for each cell
        for cell in range(_STRIDE):
            reached |= np.uint64(totals[np.uint64(start + cell)] >= least) << np.uint64(cell)
        while reached:
            cell = start + np.int64(trailing_zeros(reached))  # type: ignore[assignment, call-arg]
            reached &= reached - np.uint64(1)
            row = min(first + cell, len(ranks) - 1)
            keys[kept], rows[kept] = sort_key(np.float32(totals[cell]), ranks[row]), row
            kept += 1
    return kept
