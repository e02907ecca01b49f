"""The part of a snapshot that is answered from what the server has already sent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ..protocol import order_of
from ..records import StoredPassage, stacked

if TYPE_CHECKING:
    from ...analysis.occurrences import Occurrences

T = TypeVar("T")
_MOST_ANSWERS = 64


class Candidate(NamedTuple):
    """What ranking reads of a passage."""

    id: str
    position: int
    tokens: bytes  # the analyzer's, as packed int64
    vector: bytes  # float16; empty in an index without vectors


class ServedSnapshot(ABC):
    """A subclass's `top` fills `candidates`. Whatever else is asked for is fetched, once."""

    def __init__(self) -> None:
        self.candidates: dict[int, Candidate] = {}
        self._stored: dict[int, StoredPassage] = {}

    @abstractmethod
    def fetch_candidates(self, rows: list[int]) -> Mapping[int, Candidate]: ...

    @abstractmethod
    def fetch_passages(self, rows: list[int]) -> Mapping[int, StoredPassage]: ...

    def occurrences(self, rows: np.ndarray, terms: np.ndarray) -> "Occurrences":
        from ...analysis.occurrences import find_occurrences

        streams = [candidate.tokens for candidate in self._candidates(rows)]
        offsets = np.cumsum([0, *map(len, streams)]) // 8
        return find_occurrences(np.frombuffer(b"".join(streams), np.int64), offsets, np.arange(len(rows)), terms)

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return stacked([candidate.vector for candidate in self._candidates(rows)])

    def keys(self, rows: np.ndarray) -> list[tuple[str, int]]:
        return [candidate[:2] for candidate in self._candidates(rows)]

    def order(self, rows: np.ndarray) -> np.ndarray:
        return order_of(self.keys(rows))  # code points sort as UTF-8 does

    def passages(self, rows: np.ndarray) -> list[StoredPassage]:
        return _through(self._stored, rows.tolist(), self.fetch_passages)

    def _candidates(self, rows: np.ndarray) -> list[Candidate]:
        return _through(self.candidates, rows.tolist(), self.fetch_candidates)


class GenerationCache:
    """A few answers of the server, such as the sample, kept for as long as the index stays the same."""

    def __init__(self) -> None:
        self._held: tuple[Hashable, dict[Hashable, Any]] = None, {}

    def get(self, generation: Hashable, fetch: Callable[[], T], key: Hashable = None) -> T:
        held = self._held
        if held[0] != generation or len(held[1]) > _MOST_ANSWERS:
            held = self._held = generation, {}
        if key not in held[1]:
            held[1][key] = fetch()
        return held[1][key]


def _through(held: dict[int, T], rows: list[int], fetch: Callable[[list[int]], Mapping[int, T]]) -> list[T]:
    if missing := [row for row in rows if row not in held]:
        held.update(fetch(list(dict.fromkeys(missing))))
    return [held[row] for row in rows]
