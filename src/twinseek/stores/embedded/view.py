"""The segments of one generation, and the search over all of them. Threads share a view; nothing in it changes."""

import sqlite3
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...analysis.lexicon import Lexicon
from ...analysis.occurrences import Occurrences, concatenate, find_occurrences
from ...errors import CorruptIndex
from ...filters import Filter
from ...threads import cores, in_threads
from ..protocol import SAMPLE, Keywords, Statistics
from . import tables
from .bm25 import look_up
from .building import build
from .merging import analyzed_parts
from .segment import Segment, Selection
from .segment_file import SegmentFile

_NO_ROWS = np.empty(0, np.int64)
_TAIL = ""
_THREADED_ROWS = 250_000  # below this, starting a thread takes about as long as the scan that it would share


class View:
    """A row here is a segment's row plus the sizes of the segments before it."""

    def __init__(self, generation: int, named: dict[str, Segment], lost: bool) -> None:
        self.generation, self.named = generation, named
        self.lost = lost  # a segment's file could not be used, and it was built in memory
        self.segments = list(named.values())
        self._files = [segment.file for segment in self.segments if segment.file]
        self._bases = np.cumsum([0] + [len(segment.arrays.numbers) for segment in self.segments])
        self._based = list(zip(self.segments, self._bases.tolist(), strict=False))
        self._passages = sum(segment.select(None).size for segment in self.segments)
        self._mean_length = (sum(segment.total_length for segment in self.segments) or 1) / (self._passages or 1)

    @classmethod
    def load(
        cls, connection: sqlite3.Connection, folder: Path, lexicon: Lexicon, generation: int, earlier: "View | None"
    ) -> "View":
        """The view that the connection's transaction sees, reusing what has not changed since an earlier one."""
        known = earlier.named if earlier and earlier.generation <= generation and earlier.whole() else {}
        named, lost, first = {}, False, 1
        for entry in tables.segment_entries(connection):
            first = entry.last + 1
            if earlier and entry.name in known:
                named[entry.name] = known[entry.name].without(tables.tombstones(connection, entry, earlier.generation))
                continue
            try:
                segment = Segment.of(SegmentFile(folder / entry.name))
                named[entry.name] = segment.without(tables.tombstones(connection, entry))
            except CorruptIndex:
                lost = True
                if parts := list(analyzed_parts(connection, lexicon, entry.first, entry.last)):
                    named[entry.name] = Segment.of(build(parts))
        if parts := list(analyzed_parts(connection, lexicon, first, tables.LAST_NUMBER)):
            named[_TAIL] = Segment.of(build(parts))
        return cls(generation, named, lost)

    def whole(self) -> bool:
        return all(map(SegmentFile.whole, self._files))

    def statistics(self, terms: np.ndarray) -> Statistics:
        frequencies = np.zeros(len(terms), np.int64)
        for segment in self.segments:
            segment.add_frequencies(terms, frequencies)
        return Statistics(self._passages, self._mean_length, frequencies)

    def top(
        self, keywords: Keywords | None, vector: np.ndarray | None, n: int, where: Filter | None
    ) -> tuple[np.ndarray, np.ndarray]:
        chosen = [(segment, base, rows) for segment, base in self._based if (rows := segment.select(where)).size]
        by_terms: list[tuple[np.ndarray, np.ndarray]] = []
        by_vector: list[tuple[np.ndarray, np.ndarray]] = []

        def search_terms() -> None:
            floor = 0.0
            for segment, base, selection in chosen if keywords else ():
                rows, scores = segment.top_by_terms(keywords, selection, n, floor)  # type: ignore[arg-type]
                by_terms.append((rows + base if base else rows, scores))
                if len(chosen) > 1 and len(so_far := np.concatenate([scores for _, scores in by_terms])) >= n:
                    floor = float(np.partition(so_far, -n)[-n])

        def search_vectors(segment: Segment, base: int, selection: Selection, vector: np.ndarray) -> None:
            rows, scores = segment.top_by_vector(vector, selection, n)
            by_vector.append((rows + base if base else rows, scores))

        jobs: list[Callable[[], None]] = [search_terms]
        jobs += [partial(search_vectors, *each, vector) for each in chosen if vector is not None]
        if vector is not None and self._passages >= _THREADED_ROWS and sum(each[2].size for each in chosen) > n:
            in_threads(lambda job: job(), jobs, cores())
        else:
            for job in jobs:
                job()
        return self._best(by_terms, n), self._best(by_vector, n)

    def occurrences(self, rows: np.ndarray, terms: np.ndarray) -> Occurrences:
        return concatenate(
            [
                find_occurrences(a.tokens, a.token_offsets, local, look_up(a.dictionary, terms))
                for segment, local in self._split(rows)
                for a in [segment.arrays]
            ]
        )

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        parts = [segment.arrays.vectors.take(local, axis=0) for segment, local in self._split(rows)]
        return (parts[0] if len(parts) == 1 else np.concatenate(parts)).view(np.float16)

    @cached_property
    def sample(self) -> np.ndarray:
        samples = [(segment.sample(), base) for segment, base in self._based]
        keys = np.concatenate([keys for (keys, _), _ in samples])
        rows = np.concatenate([rows.astype(np.int64) + base for (_, rows), base in samples])[np.argsort(keys)[:SAMPLE]]
        ascending = np.sort(rows)
        return self.vectors(ascending)[np.searchsorted(ascending, rows)]

    def keys(self, rows: np.ndarray) -> list[tuple[str, int]]:
        ascending = np.sort(rows)
        keys = [key for segment, local in self._split(ascending) for key in segment.keys(local)]
        return [keys[at] for at in np.searchsorted(ascending, rows).tolist()]

    def order(self, rows: np.ndarray) -> np.ndarray:
        """`rows` ascend."""
        if len(self.segments) == 1:
            return self.segments[0].arrays.ranks[rows]
        keys = np.concatenate([segment.sort_keys(local, self._longest_id) for segment, local in self._split(rows)])
        return keys.view(f"S{keys.shape[1]}")[:, 0]

    @cached_property
    def _longest_id(self) -> int:
        return max(segment.longest_id for segment in self.segments)

    def numbers(self, rows: np.ndarray) -> list[int]:
        if len(self.segments) == 1:
            return self.segments[0].arrays.numbers[rows].tolist()
        ascending = np.sort(rows)
        numbers = np.concatenate([segment.arrays.numbers[local] for segment, local in self._split(ascending)])
        return numbers[np.searchsorted(ascending, rows)].tolist()

    def rows_of(self, numbers: np.ndarray) -> np.ndarray:
        return np.concatenate([_NO_ROWS, *(segment.rows_of(numbers) + base for segment, base in self._based)])

    def first_numbers(self, where: Filter) -> np.ndarray:
        """The number of each document that has passages and passes the filter."""
        masks = [(segment.arrays, segment.mask(where)) for segment in self.segments]
        return np.concatenate([_NO_ROWS, *(a.numbers[mask & (a.positions == 0)] for a, mask in masks)])

    def _split(self, rows: np.ndarray) -> Iterator[tuple[Segment, np.ndarray]]:
        """Ascending rows as each segment's own. With no rows, the first segment gets an empty share."""
        if len(self.segments) == 1 or not len(rows):
            yield self.segments[0], rows
            return
        cuts = pairwise(np.searchsorted(rows, self._bases).tolist())
        for (segment, base), (start, stop) in zip(self._based, cuts, strict=True):
            if start < stop:
                yield segment, rows[start:stop] - base

    def _best(self, found: list[tuple[np.ndarray, np.ndarray]], n: int) -> np.ndarray:
        if len(found) < 2:
            return found[0][0] if found else _NO_ROWS
        rows, scores = map(np.concatenate, zip(*found, strict=True))
        if len(rows) <= n:
            return rows
        least = np.partition(scores, -n)[-n]
        above, tied = rows[scores > least], rows[scores == least]
        if len(above) + len(tied) > n:
            tied.sort()
            tied = tied[np.argsort(self.order(tied))[: n - len(above)]]
        return np.concatenate([above, tied])
