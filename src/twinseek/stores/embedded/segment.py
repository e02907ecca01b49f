"""A segment as one generation of the index sees it: its arrays, less the rows deleted so far."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ... import limits
from ...filters import Filter
from ...vectors import dot_rows
from ..protocol import SAMPLE, Keywords
from .bm25 import add_frequencies, top_by_terms
from .columns import filter_mask
from .inversion import count_holders
from .quantised import best_of, shortlist
from .segment_file import Arrays, SegmentFile
from .selection import sort_keys

_EXACT_NUMBERS = 4096 * 384  # up to here, scoring every row costs about what a scan and its rescoring do
_EXACT_SHARE = 0.04  # of a segment's rows; their vectors are then fewer bytes than the codes of all
_CACHED_FILTERS = 16
_EVERY_ROW = np.empty(0, bool)
_NO_COUNTS = np.empty(0, np.int32)


class Selection(NamedTuple):
    """The rows that a search may return."""

    mask: np.ndarray  # empty if it may return all
    size: int
    rows: np.ndarray | None  # if they are few


@dataclass(frozen=True)
class Segment:
    arrays: Arrays
    file: SegmentFile | None  # None for one that was built in memory
    total_length: int  # of the live rows
    live: np.ndarray = field(default_factory=lambda: _EVERY_ROW)
    dead_holders: np.ndarray = field(default_factory=lambda: _NO_COUNTS)  # for each term, the deleted rows that hold it
    _selections: dict[Filter | None, Selection] = field(default_factory=dict)

    @classmethod
    def of(cls, source: Arrays | SegmentFile) -> "Segment":
        arrays, file = (source, None) if isinstance(source, Arrays) else (source.arrays, source)
        return cls(arrays, file, int(arrays.lengths.sum(dtype=np.int64)))

    def without(self, numbers: np.ndarray) -> "Segment":
        """This segment after the passages with these numbers in SQLite were deleted."""
        rows = self.rows_of(numbers)
        if not len(rows):
            return self
        arrays, live = self.arrays, self.mask(None).copy()
        live[rows] = False
        dead_holders = self.dead_holders.copy() if len(self.live) else np.zeros(len(arrays.dictionary), np.int32)
        count_holders(arrays.tokens, arrays.token_offsets, rows, dead_holders)
        return Segment(arrays, self.file, self.total_length - int(arrays.lengths[rows].sum()), live, dead_holders)

    @cached_property
    def longest_id(self) -> int:
        """In bytes."""
        return int(np.diff(self.arrays.id_offsets).max())

    def rows_of(self, numbers: np.ndarray) -> np.ndarray:
        """The rows of those of the passages that are in this segment."""
        rows = np.searchsorted(self.arrays.numbers, numbers)
        return rows[self.arrays.numbers.take(rows, mode="clip") == numbers]

    def select(self, where: Filter | None) -> Selection:
        if (selection := self._selections.get(where)) is None:
            mask = self.live
            if where is not None:
                mask = filter_mask(self.arrays, where)
                if len(self.live):
                    mask &= self.live
            size = int(np.count_nonzero(mask)) if len(mask) else len(self.arrays.numbers)
            many = size * max(self.arrays.vectors.shape[1], 128) > _EXACT_NUMBERS
            many = many and size > _EXACT_SHARE * len(self.arrays.numbers)
            few = None if many else np.flatnonzero(mask) if len(mask) else np.arange(size)
            if len(self._selections) >= _CACHED_FILTERS:
                self._selections.clear()
            selection = self._selections[where] = Selection(mask, size, few)
        return selection

    def mask(self, where: Filter | None) -> np.ndarray:
        mask = self.select(where).mask
        return mask if len(mask) else np.ones(len(self.arrays.numbers), bool)

    def add_frequencies(self, terms: np.ndarray, frequencies: np.ndarray) -> None:
        add_frequencies(self.arrays.dictionary, self.arrays.starts, self.dead_holders, terms, frequencies)

    def top_by_terms(
        self, keywords: Keywords, selection: Selection, n: int, floor: float
    ) -> tuple[np.ndarray, np.ndarray]:
        a = self.arrays
        postings = a.dictionary, a.starts, a.peaks, a.posting_rows, a.posting_counts, a.posting_lengths
        return top_by_terms(*postings, a.ranks, selection.mask, *keywords, n, floor)

    def top_by_vector(self, vector: np.ndarray, selection: Selection, n: int) -> tuple[np.ndarray, np.ndarray]:
        a = self.arrays
        if selection.rows is not None:
            return best_of(selection.rows, dot_rows(a.vectors, selection.rows, vector), a.ranks, n)
        return best_of(*shortlist(a.vectors, a.codes, a.factors, a.centre, selection.mask, vector, n), a.ranks, n)

    def keys(self, rows: np.ndarray) -> list[tuple[str, int]]:
        a = self.arrays
        spans = zip(
            a.id_offsets[rows].tolist(), a.id_offsets[rows + 1].tolist(), a.positions[rows].tolist(), strict=True
        )
        ids = a.ids.data
        return [(str(ids[start:end], "utf-8"), position) for start, end, position in spans]

    def sort_keys(self, rows: np.ndarray, width: int) -> np.ndarray:
        a = self.arrays
        return sort_keys(a.ids, a.id_offsets, a.positions, rows, min(max(width, 0), limits.ID_BYTES))

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest sample keys of the live rows, and those rows."""
        reach = SAMPLE + len(self.arrays.numbers) - self.select(None).size
        keys, rows = self.arrays.sample_keys[:reach], self.arrays.sample_rows[:reach]
        kept = self.live[rows] if len(self.live) else slice(None)
        return keys[kept][:SAMPLE], rows[kept][:SAMPLE]
