"""What a retriever is."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from ..filters import Where


class Scored(NamedTuple):
    id: str
    score: float


class Spread(NamedTuple):
    """Of one query's scores over the whole corpus, not over its best hits."""

    mean: float
    deviation: float


@runtime_checkable
class Retriever(Protocol):
    def search(self, query: str, k: int, where: Where | None = None) -> Sequence[tuple[str, float]]:
        """At most `k` ids with their scores, best first. A retriever that cannot apply `where` raises."""


@runtime_checkable
class ScoringRetriever(Retriever, Protocol):
    """A retriever that `auto` fusion can use."""

    def score(self, query: str, ids: Sequence[str]) -> Sequence[float]:
        """The score of each id, whether or not a search would have found it."""

    def spread(self, query: str) -> Spread: ...
