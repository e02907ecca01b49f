"""The kernels of a `Lexicon`: splitting texts into words, and an open-addressed table of the words' hashes."""

import numpy as np

from ..jit import kernel, simd_kernel


@simd_kernel
def split_words(data: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's hash and span, and the count of words up to each text's end. Texts end in a line break."""
    hashes, spans = np.empty(len(data) // 2 + 1, np.uint64), np.empty((len(data) // 2 + 1, 2), np.int64)
    word_ends = np.empty(len(ends), np.int64)
    count = start = 0
    for text, end in enumerate(ends):
        state = np.uint64(0)
        for at in range(start, end):
            if data[at] == 32 or data[at] == 10:  # the analyzer sees to rarer spaces
                hashes[count], spans[count, 0], spans[count, 1] = state | np.uint64(1 << 63), start, at
                count, start, state = count + (at > start), at + 1, np.uint64(0)
            else:
                state = (state + data[at] + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
                state ^= state >> np.uint64(32)
        word_ends[text] = count
    return hashes[:count].view(np.int64), spans[:count], word_ends


@simd_kernel
def _cell(table: np.ndarray, key: int) -> int:
    cell = key & (len(table) - 1)
    while table[cell, 0] != key and table[cell, 0] != 0:
        cell = (cell + 1) & (len(table) - 1)
    return cell


@kernel
def look_up(table: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's cell, and which words are the first of their kind."""
    cells, new = np.empty(len(hashes), np.int64), np.empty(len(hashes), np.bool_)
    for i, key in enumerate(hashes):
        cells[i] = _cell(table, key)
        new[i], table[cells[i], 0] = table[cells[i], 0] == 0, key
    return cells, new


@kernel
def spelling(data: np.ndarray, spans: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The chosen words, each followed by a space."""
    text, filled = np.empty(len(data), np.uint8), 0
    for word in range(len(spans)):
        if chosen[word]:
            for at in range(spans[word, 0], spans[word, 1]):
                text[filled], filled = data[at], filled + 1
            text[filled], filled = 32, filled + 1
    return text[:filled]


@kernel
def grown_table(table: np.ndarray) -> np.ndarray:
    grown = np.zeros((2 * len(table), 2), np.int64)
    for key, place in table:
        if key:
            cell = _cell(grown, key)
            grown[cell, 0], grown[cell, 1] = key, place
    return grown


@kernel
def gather(
    table: np.ndarray,
    pool: np.ndarray,
    cells: np.ndarray,
    word_ends: np.ndarray,
    extras: np.ndarray,
    extra_counts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    places, size = np.empty(len(cells), np.int64), len(extras)
    for word, cell in enumerate(cells):
        places[word] = table[cell, 1]
        size += places[word] & 0xFFFFFFFF
    tokens, counts = np.empty(size, np.int64), np.empty(len(word_ends), np.int64)
    filled = word = extra = 0
    for text, end in enumerate(word_ends):
        first = filled
        for place in places[word:end]:
            for at in range(place >> 32, (place >> 32) + (place & 0xFFFFFFFF)):
                tokens[filled], filled = pool[at], filled + 1
        for at in range(extra, extra + extra_counts[text]):
            tokens[filled], filled = extras[at], filled + 1
        word, extra, counts[text] = end, extra + extra_counts[text], filled - first
    return tokens, counts
