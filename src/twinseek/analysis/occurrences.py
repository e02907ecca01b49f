"""Where a query's terms stand in given passages. Word pairs and phrases are judged from this, not indexed."""

from typing import NamedTuple

import numpy as np

from ..jit import inner_kernel, kernel
from ..prefetch import AHEAD, prefetch
from .analyzer import BESIDE, FLAG_BITS, PAUSE_AFTER, phrase_terms

IN_HEADING = 4  # a flag beside the analyzer's own
SLOT, POSITION, FLAGS = range(3)  # the columns of `Occurrences.found`
_HEADING_GAP = 100  # positions between text and heading, so that no pair or phrase joins them


class Occurrences(NamedTuple):
    """Passage `i` has the rows `found[ends[i - 1]:ends[i]]`, in text order. A slot is an index into the given terms."""

    found: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray  # words in each passage

    def passages(self) -> np.ndarray:
        """The passage of each row of `found`."""
        return np.repeat(np.arange(len(self.ends)), np.diff(self.ends, prepend=0))


def find_occurrences(tokens: np.ndarray, offsets: np.ndarray, rows: np.ndarray, terms: np.ndarray) -> Occurrences:
    """Find distinct `terms` in the passages `rows`, where passage `r` is `tokens[offsets[r]:offsets[r + 1]]`.

    Tokens are the analyzer's, or the same with terms renumbered so that 0 stays 0. A negative term occurs nowhere.
    """
    return Occurrences(*_find(tokens, offsets, rows, terms))


def concatenate(parts: list[Occurrences]) -> Occurrences:
    if len(parts) == 1:
        return parts[0]
    bases = np.cumsum([0] + [len(part.found) for part in parts])
    return Occurrences(
        np.concatenate([part.found for part in parts]),
        np.concatenate([part.ends + base for part, base in zip(parts, bases, strict=False)]),
        np.concatenate([part.lengths for part in parts]),
    )


def hold_phrase(occurrences: Occurrences, tokens: tuple[int, ...]) -> np.ndarray:
    """Which passages hold the phrase, given the occurrences of its `phrase_terms`."""
    phrase = np.array(tokens, np.int64)
    slots = np.searchsorted(phrase_terms(tokens), phrase >> FLAG_BITS)
    return _hold_phrase(occurrences.found, occurrences.ends, slots, phrase & PAUSE_AFTER)


@inner_kernel
def _scan(passage: np.ndarray, keys: np.ndarray, slots: np.ndarray, found: np.ndarray, count: int) -> tuple[int, int]:
    """Append one passage's occurrences to `found`, which has room for a row for each token."""
    wrap = np.uint64(len(keys) - 1)
    length = gap = heading = 0
    for token in passage:
        term = np.int64(token) >> FLAG_BITS
        cell = np.uint64(term) & wrap
        while keys[cell] != -1:
            if keys[cell] == term:
                if term == 0:
                    gap, heading = _HEADING_GAP, IN_HEADING
                else:
                    found[count, SLOT] = slots[cell]
                    found[count, POSITION] = length + gap
                    found[count, FLAGS] = token & (BESIDE | PAUSE_AFTER) | heading
                    count += 1
                break
            cell = (cell + np.uint64(1)) & wrap
        length += 1 - (token & BESIDE)
    return count, length


@kernel
def _find(
    tokens: np.ndarray, offsets: np.ndarray, rows: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = 512  # an open-addressed table so sparse that nearly every other token meets an empty cell
    while size < 16 * len(terms):
        size *= 2
    keys, slots = np.full(size, -1, np.int64), np.zeros(size, np.int32)
    keys[0] = 0  # the start of the heading
    for slot, term in enumerate(terms):
        if term > 0:
            cell = term & (size - 1)
            while keys[cell] != -1:
                cell = (cell + 1) & (size - 1)
            keys[cell], slots[cell] = term, slot

    room = 0
    for row in rows:
        room += len(tokens[offsets[row] : offsets[row + 1]])
    found = np.empty((room, 3), np.int32)
    ends, lengths = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    count = 0
    for i, row in enumerate(rows):
        later = rows[min(i + AHEAD, len(rows) - 1)]
        prefetch(tokens, offsets[later], offsets[later + 1], False)
        count, lengths[i] = _scan(tokens[offsets[row] : offsets[row + 1]], keys, slots, found, count)
        ends[i] = count
    return found[:count], ends, lengths


@kernel
def _hold_phrase(found: np.ndarray, ends: np.ndarray, slots: np.ndarray, may_pause: np.ndarray) -> np.ndarray:
    holds = np.zeros(len(ends), np.bool_)
    start = 0
    for i, end in enumerate(ends):
        for first in range(start, end):
            matched = 0
            for at in range(first, end):
                if found[at, FLAGS] & BESIDE:
                    if matched == 0:
                        break
                    continue
                if found[at, SLOT] != slots[matched] or found[at, POSITION] != found[first, POSITION] + matched:
                    break
                matched += 1
                if matched == len(slots) or found[at, FLAGS] & PAUSE_AFTER > may_pause[matched - 1]:
                    break
            if matched == len(slots):
                holds[i] = True
                break
        start = end
    return holds
