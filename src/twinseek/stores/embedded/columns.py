"""A filter as a mask over a segment's rows."""

from bisect import bisect_left
from functools import reduce

import numpy as np

from ...analysis.analyzer import phrase_terms
from ...analysis.occurrences import find_occurrences, hold_phrase
from ...filters import And, Between, Filter, Not, OneOf, Or, Phrase
from .bm25 import look_up
from .segment_file import Arrays

_PHRASE_ROWS = 8192  # checked at a time, to bound memory


def filter_mask(arrays: Arrays, filter: Filter) -> np.ndarray:
    """A new array: whether each row passes, deleted or not."""
    if isinstance(filter, Not):
        return ~filter_mask(arrays, filter.clause)
    mask = np.full(len(arrays.numbers), isinstance(filter, And))
    match filter:
        case And():
            for clause in filter.clauses:
                mask &= filter_mask(arrays, clause)
        case Or():
            for clause in filter.clauses:
                mask |= filter_mask(arrays, clause)
        case Between():
            fields = _Fields(arrays)
            mask[fields.rows(fields.find(filter.low), fields.find(filter.high))] = True
        case OneOf():
            fields = _Fields(arrays)
            for number in fields.among(filter.terms):
                mask[fields.rows(number, number + 1)] = True
        case Phrase():
            _mark_phrase(arrays, filter.tokens, mask)
    return mask


class _Fields:
    """A segment's sorted field terms."""

    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays
        self._data, self._offsets = arrays.fields.data, arrays.field_offsets.data
        self._numbers = range(len(self._offsets) - 1)

    def find(self, term: bytes) -> int:
        return bisect_left(self._numbers, term, key=self._term)

    def among(self, terms: frozenset[bytes]) -> list[int]:
        if len(terms) * len(self._numbers).bit_length() > len(self._numbers):  # one pass is then quicker
            return [number for number in self._numbers if self._term(number) in terms]
        found = [(self.find(term), term) for term in terms]
        return [number for number, term in found if number in self._numbers and self._term(number) == term]

    def rows(self, first: int, stop: int) -> np.ndarray:
        return self._arrays.field_rows[self._arrays.field_starts[first] : self._arrays.field_starts[stop]]

    def _term(self, number: int) -> bytes:
        return self._data[self._offsets[number] : self._offsets[number + 1]].tobytes()


def _mark_phrase(arrays: Arrays, tokens: tuple[int, ...], mask: np.ndarray) -> None:
    numbers = look_up(arrays.dictionary, phrase_terms(tokens))
    if numbers.min() < 0:
        return
    postings = sorted((arrays.posting_rows[arrays.starts[n] : arrays.starts[n + 1]] for n in numbers), key=len)
    candidates = reduce(_intersect, postings).astype(np.int64)
    for start in range(0, len(candidates), _PHRASE_ROWS):
        rows = candidates[start : start + _PHRASE_ROWS]
        mask[rows] = hold_phrase(find_occurrences(arrays.tokens, arrays.token_offsets, rows, numbers), tokens)


def _intersect(few: np.ndarray, many: np.ndarray) -> np.ndarray:
    return few[many.take(np.searchsorted(many, few), mode="clip") == few]
