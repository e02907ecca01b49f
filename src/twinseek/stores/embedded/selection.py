"""Keeping the best n of many scores, without sorting and with ties settled by rank."""

import numpy as np

from ...jit import brief_kernel, kernel, simd_kernel


@simd_kernel
def sort_key(score: np.float32, rank: int) -> np.int64:
    """An integer that is larger for a higher score, and then for a lower rank."""
    bits = np.int64(np.float32(score).view(np.int32))
    return ((bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32) + (0xFFFFFFFF - np.int64(rank))


@simd_kernel
def key_score(key: int) -> np.float32:
    bits = key >> 32
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF)).view(np.float32)


@simd_kernel
def cutoff(keys: np.ndarray, n: int) -> int:
    """A key that exactly `n` of the distinct keys reach. Bisection counts in SIMD, with no branch to mispredict."""
    low = high = keys[0]
    for i in range(len(keys)):
        low, high = min(low, keys[i]), max(high, keys[i])
    while low < high:
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)
        reached = 0
        for i in range(len(keys)):
            reached += keys[i] >= middle
        if reached == n:
            return middle
        if reached > n:
            low = middle
        else:
            high = middle - 1
    return low


@kernel
def keep_best(keys: np.ndarray, rows: np.ndarray, count: int, n: int) -> int:
    """Move the best `n` of the first `count` entries to the front, and say how many are there."""
    if count <= n:
        return count
    least = cutoff(keys[:count], n)
    kept = 0
    for i in range(count):
        key = keys[i]
        keys[kept], rows[kept] = key, rows[i]
        kept += key >= least
    return kept


@kernel
def key_scores(keys: np.ndarray) -> np.ndarray:
    scores = np.empty(len(keys), np.float32)
    for i in range(len(keys)):
        scores[i] = key_score(keys[i])
    return scores


@brief_kernel
def sort_keys(ids: np.ndarray, offsets: np.ndarray, positions: np.ndarray, rows: np.ndarray, width: int) -> np.ndarray:
    """Bytes that sort by id and position across segments: the id padded to `width`, its length, and the position."""
    keys = np.zeros((len(rows), width + 6), np.uint8)
    for i, row in enumerate(rows):
        length = offsets[row + 1] - offsets[row]
        for at in range(length):
            keys[i, at] = ids[offsets[row] + at]
        for at in range(6):
            keys[i, width + at] = (length << 32 | positions[row]) >> (40 - 8 * at)
    return keys
