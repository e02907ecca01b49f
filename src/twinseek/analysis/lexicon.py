"""Analysis in bulk: kernels split texts into words and look each up, so Python sees only the words that are new."""

from collections.abc import Sequence

import numpy as np

from ..passages import Passage
from .analyzer import analyzer_for

_MOST_WORDS = 3_000_000  # about 250 MB; the lexicon then starts again
_WORTH_IT = 200_000  # characters; for fewer, the analyzer's own cache is as quick, and needs no kernel


class Lexicon:
    """The tokens of the words seen so far, by a 64-bit hash of each word. For one thread."""

    _table: np.ndarray  # a word's hash, and its place in the pool << 32 | its count of tokens
    _pool: np.ndarray
    _filled: int
    _words: int

    def __init__(self, language: str) -> None:
        self._analyzer = analyzer_for(language)
        self._read = self._analyzer.reader()
        self._clear()

    def tokens(self, passages: Sequence[Passage]) -> tuple[np.ndarray, np.ndarray]:
        """`Analyzer.passage_tokens` of all, end to end, and how many each has."""
        if sum(len(passage.text) for passage in passages) < _WORTH_IT:
            return _packed(list(map(self._analyzer.passage_tokens, passages)))
        from .word_table import gather, grown_table, look_up, spelling, split_words

        if self._words > _MOST_WORDS:
            self._clear()
        texts = [passage.text.encode() for passage in passages]
        data = np.frombuffer(b"\n".join([*texts, b""]), np.uint8)
        hashes, spans, word_ends = split_words(data, np.cumsum([len(text) + 1 for text in texts]))
        while len(self._table) < 1.25 * (self._words + len(hashes)):
            self._table = grown_table(self._table)
        cells, new = look_up(self._table, hashes)
        words = spelling(data, spans, new).tobytes().decode().split(" ")[:-1]
        self._learn(cells[new], *_packed(list(map(self._read, words))))
        extras, extra_counts = _packed(list(map(self._analyzer.heading_tokens, passages)))
        return gather(self._table, self._pool, cells, word_ends, extras, extra_counts)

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
