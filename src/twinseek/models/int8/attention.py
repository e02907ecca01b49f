"""Attention in 16-bit integers, which multiply twice as fast as floats. Each head of a sequence has its own scales."""

from typing import NamedTuple

import numpy as np

from .simd import (
    LANES,
    add_products,
    as_floats,
    exp2,
    filled,
    inlined,
    larger,
    largest,
    load,
    load_one,
    magnitude,
    pair,
    smaller,
    step,
    store,
    store_pairs,
    swap_pairs,
)

GROUP = 8  # keys, or queries, that are summed at once


class Head(NamedTuple):
    """Room for one head. All are float32 to numba, but in the first four each element is a pair of 16-bit integers."""

    queries: np.ndarray  # [token, pair of coordinates]
    keys: np.ndarray  # the same
    values: np.ndarray  # [pair of tokens, coordinate]
    block: np.ndarray  # [pair of coordinates, query]
    scores: np.ndarray  # [key, query]
    mixed: np.ndarray  # [GROUP, coordinate]
    lanes: np.ndarray  # [each lane's number, or its query's last factor]


@step
def turn(qkv: np.ndarray, turns: np.ndarray, columns: int) -> None:
    """Rotary positions. The weights were reordered so that the two coordinates of a pair are neighbours."""
    head_width = turns.shape[2]
    for row in range(len(qkv)):
        for lane in range(0, head_width, LANES):
            cosine, sine = load(turns, (0, row, lane)), load(turns, (1, row, lane))
            for column in range(lane, columns, head_width):
                x = load(qkv, (row, column))
                store(qkv, (row, column), x * cosine + swap_pairs(x) * sine)


@step
def attend(qkv: np.ndarray, reach: int, out: np.ndarray, head: Head) -> None:
    """Attention for the first `len(out)` tokens of a sequence. Each lane is a query, so softmax never crosses lanes.

    The queries are already scaled, and for powers of two.
    """
    length, width, head_width = len(qkv), out.shape[1], head.values.shape[1]
    half, scores, block = head_width // 2, head.scores, head.block
    limit = np.float32(np.sqrt(2.1e9 / head_width) - 1)  # so that a score fits in 32 bits
    for left in range(0, width, head_width):
        score_step, value_step = _round(qkv, left, width, limit, head)
        for top in range(0, len(out), LANES):
            count = min(LANES, len(out) - top)
            first, last = max(0, top - reach) & -2, min(length, top + count + reach)
            for query in range(count):
                for column in range(half):
                    block[np.uintp(column), np.uintp(query)] = head.queries[np.uintp(top + query), np.uintp(column)]
            for key in range(first, last, GROUP):
                _weigh(head.keys[key], 0, half, 1, block, 0, scores[key - first :])

            peaks, sums = filled(-np.inf), filled(0)
            for key in range(first, last):
                score = load(scores, (key - first, 0))
                if key < top + count - 1 - reach or key > top + reach:
                    score -= larger(magnitude(load(head.lanes, (0, 0)) + (top - key)) - reach, 0) * 1e30
                    store(scores, (key - first, 0), score)
                peaks = larger(peaks, score)
            for key in range(last - first):
                share = exp2(larger((load(scores, (key, 0)) - peaks) * score_step, -40))
                store(scores, (key, 0), share)
                sums += share

            # The shares get as many bits as keep a weighted sum of values within 32.
            factors, pairs = smaller(2.1e9 / limit / sums, 32767), (last - first + 1) // 2
            store(scores, (last - first, 0), filled(0))
            store(head.lanes, (1, 0), value_step / (factors * sums))
            for row in range(pairs):
                shares = pair(load(scores, (2 * row, 0)) * factors, load(scores, (2 * row + 1, 0)) * factors)
                store(scores, (row, 0), shares)
            values = head.values[first // 2 : first // 2 + pairs]
            for group in range(0, count, GROUP):
                for column in range(0, head_width, LANES):
                    _weigh(scores[0], group, 1, LANES, values, column, head.mixed)
                    for query in range(group, min(group + GROUP, count)):
                        mixed = load(head.mixed, (query - group, 0)) * load_one(head.lanes, (1, query))
                        store(out, (top + query, left + column), mixed)


@inlined
def _round(qkv: np.ndarray, left: int, width: int, limit: np.float32, head: Head) -> tuple[np.float32, np.float32]:
    """Fills `head` with whole numbers up to `limit`, and gives what one stands for in a score and in a value."""
    length, head_width = len(qkv), head.values.shape[1]
    queries = keys = values = filled(1e-10)
    for row in range(length):
        for column in range(left, left + head_width, LANES):
            queries = larger(queries, magnitude(load(qkv, (row, column))))
            keys = larger(keys, magnitude(load(qkv, (row, column + width))))
            values = larger(values, magnitude(load(qkv, (row, column + 2 * width))))
    per_query, per_key, per_value = limit / largest(queries), limit / largest(keys), limit / largest(values)
    for row in range(length):
        for column in range(0, head_width, LANES):
            at = left + column
            store_pairs(head.queries, (row, column // 2), load(qkv, (row, at)) * per_query)
            store_pairs(head.keys, (row, column // 2), load(qkv, (row, at + width)) * per_key)
            if row % 2 == 0:
                even, odd = load(qkv, (row, at + 2 * width)), load(qkv, (min(row + 1, length - 1), at + 2 * width))
                store(head.values, (row // 2, column), pair(even * per_value, odd * per_value))
    return np.float32(1) / (per_query * per_key), np.float32(1) / per_value


@inlined
def _weigh(
    weights: np.ndarray, start: int, across: int, along: int, rows: np.ndarray, left: int, out: np.ndarray
) -> None:
    """out[i] = Σ weights[start + i·across + j·along] · rows[j, left:], for the first GROUP i. `weights` runs on."""
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = filled(0)
    for j in range(len(rows)):
        x, at = load(rows, (j, left)), start + j * along
        s0 = add_products(s0, x, load_one(weights, at))
        s1 = add_products(s1, x, load_one(weights, at + across))
        s2 = add_products(s2, x, load_one(weights, at + 2 * across))
        s3 = add_products(s3, x, load_one(weights, at + 3 * across))
        s4 = add_products(s4, x, load_one(weights, at + 4 * across))
        s5 = add_products(s5, x, load_one(weights, at + 5 * across))
        s6 = add_products(s6, x, load_one(weights, at + 6 * across))
        s7 = add_products(s7, x, load_one(weights, at + 7 * across))
    for i, sums in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        store(out, (i, 0), as_floats(sums))
