"""What a retriever is."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from ..errors import InvalidInput
from ..filters import Where


class Scored(NamedTuple):
    id: str
    score: float


def as_scored(result: Any, source: str) -> Scored:
    """One result of any retriever: a pair, or an object with `id` and `score`, such as a `Hit`."""
    if hasattr(result, "id") and hasattr(result, "score"):
        return Scored(str(result.id), float(result.score))
    if isinstance(result, tuple | list) and len(result) == 2:
        return Scored(str(result[0]), float(result[1]))
    raise InvalidInput(f"{source} gave {result!r:.60}; a result is a pair of an id and a score")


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
