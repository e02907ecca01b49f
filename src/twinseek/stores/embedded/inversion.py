"""Build-time kernels: numbering terms, and turning tokens into postings."""

import numpy as np

from ...analysis.analyzer import BESIDE, FLAG_BITS
from ...jit import kernel, simd_kernel

MOST_COUNT = 255  # a posting's count is one byte; BM25 has long since levelled off
_MOST_LENGTH = 65_535  # and its length two
_FLAGS = (1 << FLAG_BITS) - 1


@simd_kernel
def number_terms(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct terms of the analyzer's tokens, and the tokens with each term replaced by its index in them."""
    size = 1024
    while size < 4 * len(tokens) // 3:
        size *= 2
    wrap = np.uint64(size - 1)
    cells = np.full(size, -1, np.int32)
    terms, numbered = np.empty(len(tokens), np.int64), np.empty(len(tokens), np.uint32)
    count = 0
    for i in range(len(tokens)):
        term = tokens[i] >> FLAG_BITS
        cell = np.uint64(term) & wrap
        while cells[cell] >= 0 and terms[cells[cell]] != term:
            cell = (cell + np.uint64(1)) & wrap
        if cells[cell] < 0:
            cells[cell], terms[count] = count, term
            count += 1
        numbered[i] = cells[cell] << FLAG_BITS | tokens[i] & _FLAGS
    return terms[:count].copy(), numbered


@kernel
def renumber(tokens: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(tokens)):
        out[i] = numbers[tokens[i] >> FLAG_BITS] << FLAG_BITS | tokens[i] & _FLAGS


@kernel
def count_holders(tokens: np.ndarray, offsets: np.ndarray, rows: np.ndarray, holders: np.ndarray) -> None:
    """Add to `holders` how many of the distinct `rows` hold each term."""
    last = np.full(len(holders), -1, np.int32)
    for row in rows:
        for token in tokens[offsets[row] : offsets[row + 1]]:
            term = token >> FLAG_BITS
            holders[term] += last[term] != row
            last[term] = row


@kernel
def invert(
    tokens: np.ndarray, offsets: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each term's rows, counts and lengths, laid out from `starts`; each row's length; and each term's peaks.

    The peaks, a term's highest count and its least length per count, bound its score under any corpus statistics.
    """
    rows, counts = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint8)
    lengths = np.empty(len(offsets) - 1, np.uint32)
    state = np.full((len(starts) - 1, 2), -1, np.int32)  # a term's last posting and last row, on one cache line
    for term in range(len(state)):
        state[term, 0] = starts[term] - 1
    for row in range(len(lengths)):
        length = 0
        for token in tokens[offsets[row] : offsets[row + 1]]:
            term = token >> FLAG_BITS
            length += 1 - (token & BESIDE)
            if state[term, 1] != row:
                at = state[term, 0] + 1
                state[term, 0], state[term, 1] = at, row
                rows[at], counts[at] = row, 1
            elif counts[state[term, 0]] < MOST_COUNT:
                counts[state[term, 0]] += 1
        lengths[row] = length
    peaks, copies = np.empty((len(state), 2), np.float32), np.empty(len(rows), np.uint16)
    for term in range(len(state)):
        most, least = np.float32(1), np.float32(np.inf)
        for at in range(starts[term], starts[term + 1]):
            count, copies[at] = np.float32(counts[at]), min(lengths[rows[at]], _MOST_LENGTH)
            most, least = max(most, count), min(least, np.float32(copies[at]) / count)
        peaks[term, 0], peaks[term, 1] = most, least
    return rows, counts, copies, lengths, peaks
