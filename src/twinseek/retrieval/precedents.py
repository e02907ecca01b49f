"""Judged queries that a tuned index remembers: their relevant documents gain when a new query is like them."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log, sqrt
from typing import Any

import numpy as np

from ..analysis.analyzer import BESIDE, FLAG_BITS, Analyzer
from ..stores.protocol import Keyed
from .candidates import Candidates
from .fusion import Fusion, HoldersFirst, Parts

PRECEDENTS = "precedents"
_recent: deque[tuple[tuple[Any, Analyzer], "Precedents"]] = deque(maxlen=16)


class Precedents:
    """`queries` maps a text to its relevant documents. Likeness is the cosine of two queries' idf-weighted words."""

    def __init__(self, queries: Mapping[str, Sequence[str]], weight: float, analyzer: Analyzer) -> None:
        self.queries, self.weight, self._analyzer = queries, weight, analyzer
        self._numbers = {text: number for number, text in enumerate(queries)}
        self._stop_terms = _terms(" ".join(analyzer.stop_words), analyzer)
        holders = defaultdict(list)
        for number, text in enumerate(queries):
            for term in _terms(text, analyzer) - self._stop_terms:
                holders[term].append(number)
        self._holders = {term: np.array(numbers) for term, numbers in holders.items()}
        self._squares = np.full(len(queries), 1e-9)  # of each query's length
        for numbers in self._holders.values():
            self._squares[numbers] += self._idf(len(numbers)) ** 2
        self._places: dict[str, int] = {}
        pairs = [
            (number, self._places.setdefault(id, len(self._places)))
            for number, ids in enumerate(queries.values())
            for id in ids
        ]
        self._pairs = np.array(pairs, np.int64).reshape(-1, 2).T

    @classmethod
    def from_data(cls, data: Mapping[str, Any], analyzer: Analyzer) -> "Precedents":
        """Built once, and not for each search."""
        for key, precedents in list(_recent):
            if key == (data, analyzer):
                return precedents
        precedents = cls(data["queries"], data["weight"], analyzer)
        _recent.appendleft(((data, analyzer), precedents))
        return precedents

    def to_data(self) -> dict[str, Any]:
        return {"weight": self.weight, "queries": dict(self.queries)}

    def votes(self, text: str, ids: Sequence[str], *, as_new: bool = False) -> np.ndarray:
        """For each document, the root of the summed squared likeness of the queries that it answers.

        With `as_new`, a query that is remembered does not vote for itself.
        """
        shared, square = np.zeros(len(self.queries)), 1e-9
        for term in sorted(_terms(text, self._analyzer) - self._stop_terms):
            numbers = self._holders.get(term, self._pairs[0, :0])
            shared[numbers] += (weight := self._idf(len(numbers)) ** 2)
            square += weight
        if as_new and text in self._numbers:
            shared[self._numbers[text]] = 0
        voters, places = self._pairs
        sums = np.bincount(places, (shared**2 / self._squares)[voters], len(self._places) + 1)  # the last stays 0
        return np.sqrt(sums[[self._places.get(id, -1) for id in ids]]) / sqrt(square)

    def added_to(self, fusion: Fusion, text: str, snapshot: Keyed) -> Fusion:
        """The fusion with one more part, for one search. An identifier's holders still come first."""
        if isinstance(fusion, HoldersFirst):
            return HoldersFirst(self.added_to(fusion.fusion, text, snapshot))
        return _WithPrecedents(fusion, self, text, snapshot)

    def _idf(self, holders: int) -> float:
        return 1 + log((len(self.queries) + 1) / (holders + 1))


@dataclass(frozen=True)
class _WithPrecedents:
    fusion: Fusion
    precedents: Precedents
    text: str
    snapshot: Keyed

    def parts(self, candidates: Candidates) -> Parts:
        ids = [id for id, _ in self.snapshot.keys(candidates.keys)] if len(candidates) else []
        votes = self.precedents.votes(self.text, ids)
        return self.fusion.parts(candidates) | {PRECEDENTS: self.precedents.weight * votes}


def _terms(text: str, analyzer: Analyzer) -> set[int]:
    return {token >> FLAG_BITS for token in memoryview(analyzer.tokens(text)).cast("q") if not token & BESIDE}
