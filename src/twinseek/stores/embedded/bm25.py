"""Exact BM25 top-n over a segment's postings: MaxScore (Turtle and Flood, 1995), a window of rows at a time."""

import numpy as np

from ...jit import brief_kernel, kernel, simd_kernel
from ..protocol import K1, B
from .selection import keep_best, key_score, key_scores, sort_key

_WINDOW = 4096  # rows whose running scores stay in the first-level cache
_SLACK = 1.0001  # a bound must stay above every rounded score
_SEARCH_COST = 8  # postings that can be read in the time of one binary search


@brief_kernel
def look_up(dictionary: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The number of each term in a sorted dictionary, or -1."""
    numbers = np.empty(len(terms), np.int64)
    for i, term in enumerate(terms):
        at = _first_at_least(dictionary, 0, len(dictionary), term)
        numbers[i] = at if at < len(dictionary) and dictionary[at] == term else -1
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
    lengths: np.ndarray,
    ranks: np.ndarray,
    allowed: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    bonuses: np.ndarray,
    mean_length: float,
    n: int,
    floor: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and scores of the best `n` that reach `floor`. An empty `allowed` allows every row."""
    base, slope = np.float32(K1 * (1 - B)), np.float32(K1 * B / mean_length)

    # The terms that occur, from the one that can add least to the one that can add most.
    numbers = look_up(dictionary, terms)
    order, bounds = np.empty(len(terms), np.int64), np.empty(len(terms))
    present = 0
    for t, number in enumerate(numbers):
        if number >= 0:
            bound = (bonuses[t] + weights[t] / (1 + base / peaks[number, 0] + slope * peaks[number, 1])) * _SLACK
            at = present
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
    # Shares are float32 and totals float64, so a total is exact and does not depend on the order of its terms.
    totals, touched = np.zeros(_WINDOW), np.empty(_WINDOW + 1, np.int64)
    kept = optional = 0
    for first in range(0, len(lengths), _WINDOW):
        while optional < present and reach[optional] < floor:  # rows with only these terms cannot reach the floor
            optional += 1
        if optional == present:
            break
        count = 0
        for i in range(present - 1, -1, -1):
            weight, bonus = np.float32(weights[order[i]]), np.float32(bonuses[order[i]])
            if i < optional:
                count = _prune(totals, touched, count, floor - reach[i])
                if count == 0:
                    break
                cursors[i] = _first_at_least(posting_rows, cursors[i], ends[i], first)
            start = cursors[i]
            stop = cursors[i] = _first_at_least(posting_rows, start, min(ends[i], start + _WINDOW), first + _WINDOW)
            window = (posting_rows[start:stop], posting_counts[start:stop], lengths[first : first + _WINDOW], first)
            if i >= optional:
                count = _score_all(window, (weight, bonus, base, slope), totals, touched, count)
                if i == optional and len(allowed):
                    count = _drop_barred(totals, touched, count, allowed[first : first + _WINDOW])
            else:
                _score_touched(window, (weight, bonus, base, slope), totals, touched[:count])
        for cell in touched[:count]:
            score, totals[cell] = np.float32(totals[cell]), 0.0
            if score >= floor:
                keys[kept], rows[kept] = sort_key(score, ranks[first + cell]), first + cell
                kept += 1
        if kept >= 2 * n:
            kept = keep_best(keys, rows, kept, n)
            floor = max(floor, key_score(keys[:kept].min()))
    kept = keep_best(keys, rows, kept, n)
    return rows[:kept], key_scores(keys[:kept])


@simd_kernel
def _first_at_least(values: np.ndarray, start: int, stop: int, value: int) -> int:
    start, stop = max(start, 0), min(stop, len(values))
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half if values[np.uint64(start + half - 1)] < value else 0
        size -= half
    return start + (size == 1 and values[np.uint64(start)] < value)


@simd_kernel
def _share(term: tuple[float, float, float, float], count: int, length: int) -> float:
    weight, bonus, base, slope = term
    return bonus + weight * np.float32(count) / (np.float32(count) + base + slope * np.float32(length))


@simd_kernel
def _score_all(
    window: tuple, term: tuple[float, float, float, float], totals: np.ndarray, touched: np.ndarray, count: int
) -> int:
    rows, counts, lengths, first = window
    last = np.uint64(len(lengths) - 1)
    for p in range(min(len(rows), len(counts))):
        cell = min(np.uint64(rows[p] - first), last)
        touched[np.uint64(count)] = cell
        count = min(count + (totals[cell] == 0), _WINDOW)
        totals[cell] += _share(term, counts[p], lengths[cell])
    return count


@simd_kernel
def _score_touched(
    window: tuple, term: tuple[float, float, float, float], totals: np.ndarray, touched: np.ndarray
) -> None:
    rows, counts, lengths, first = window
    size, last = min(len(rows), len(counts)), np.uint64(len(lengths) - 1)
    if size <= _SEARCH_COST * len(touched):
        for p in range(size):
            cell = min(np.uint64(rows[p] - first), last)
            totals[cell] += _share(term, counts[p], lengths[cell]) * np.float32(totals[cell] > 0)
    else:
        for cell in touched:
            p = _first_at_least(rows, 0, size, first + cell)
            if p < size and rows[p] == first + cell:
                totals[cell] += _share(term, counts[p], lengths[cell])


@simd_kernel
def _prune(totals: np.ndarray, touched: np.ndarray, count: int, least: float) -> int:
    kept = np.uint64(0)
    for i in range(count):
        cell = np.uint64(touched[i])
        stays = totals[cell] >= least
        touched[kept] = cell
        totals[cell] *= stays
        kept += np.uint64(stays)
    return np.int64(kept)


@simd_kernel
def _drop_barred(totals: np.ndarray, touched: np.ndarray, count: int, allowed: np.ndarray) -> int:
    for i in range(count):
        totals[touched[i]] *= allowed[touched[i]]
    return _prune(totals, touched, count, 1e-30)
