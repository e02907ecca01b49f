"""Analysis in bulk: kernels split texts into words and look each up, so Python sees only the words that are new."""

from collections.abc import Sequence

import numpy as np

from ..jit import kernel, simd_kernel
from ..passages import Passage
from .analyzer import Analyzer

_MOST_WORDS = 3_000_000  # about 250 MB; the lexicon then starts again
_WORTH_IT = 200_000  # characters; for fewer, the analyzer's own cache is as quick, and needs no kernel


class Lexicon:
    """The tokens of the words seen so far, by a 64-bit hash of each word. For one thread."""

    _table: np.ndarray  # a word's hash, and its place in the pool << 32 | its count of tokens
    _pool: np.ndarray
    _filled: int
    _words: int

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._clear()

    def tokens(self, passages: Sequence[Passage]) -> tuple[np.ndarray, np.ndarray]:
        """`Analyzer.passage_tokens` of all, end to end, and how many each has."""
        if sum(len(passage.text) for passage in passages) < _WORTH_IT:
            return _packed(list(map(self._analyzer.passage_tokens, passages)))
        if self._words > _MOST_WORDS:
            self._clear()
        texts = [passage.text.encode() for passage in passages]
        data = b"\n".join([*texts, b""])
        hashes, spans, word_ends = _split(np.frombuffer(data, np.uint8), np.cumsum([len(text) + 1 for text in texts]))
        while len(self._table) < 1.25 * (self._words + len(hashes)):
            self._table = _grown(self._table)
        cells, new = _look_up(self._table, hashes)
        words = [data[start:end].decode() for start, end in spans[new].tolist()]
        self._learn(cells[new], *_packed(list(map(self._analyzer.uncached_tokens, words))))
        extras, extra_counts = _packed(list(map(self._analyzer.heading_tokens, passages)))
        return _gather(self._table, self._pool, cells, word_ends, extras, extra_counts)

    def _clear(self) -> None:
        self._table = np.zeros((1024, 2), np.int64)
        self._pool, self._filled, self._words = np.empty(0, np.int64), 0, 0

    def _learn(self, cells: np.ndarray, tokens: np.ndarray, counts: np.ndarray) -> None:
        end = self._filled + len(tokens)
        if end > len(self._pool):
            self._pool = np.concatenate([self._pool[: self._filled], np.empty(end, np.int64)])
        self._pool[self._filled : end] = tokens
        self._table[cells, 1] = (self._filled + np.cumsum(counts) - counts) << 32 | counts
        self._filled, self._words = end, self._words + len(cells)


def _packed(streams: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
    counts = np.fromiter(map(len, streams), np.int64, len(streams)) // 8
    return np.frombuffer(bytearray().join(streams), np.int64), counts


@simd_kernel
def _split(data: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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
def _look_up(table: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's cell, and which words are the first of their kind."""
    cells, new = np.empty(len(hashes), np.int64), np.empty(len(hashes), np.bool_)
    for i, key in enumerate(hashes):
        cells[i] = _cell(table, key)
        new[i], table[cells[i], 0] = table[cells[i], 0] == 0, key
    return cells, new


@kernel
def _grown(table: np.ndarray) -> np.ndarray:
    grown = np.zeros((2 * len(table), 2), np.int64)
    for key, place in table:
        if key:
            cell = _cell(grown, key)
            grown[cell, 0], grown[cell, 1] = key, place
    return grown


@kernel
def _gather(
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
