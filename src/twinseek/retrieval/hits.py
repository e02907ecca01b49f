"""What a search returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ..passages import Citation

if TYPE_CHECKING:
    from ..analysis.query import Query


class Stage(NamedTuple):
    rank: int | None  # from 1; None if the channel only scored the passage, and did not find it
    score: float


@dataclass(slots=True)
class Hit:
    """A passage. `id`, `title` and `metadata` are its document's."""

    id: str
    text: str
    title: str
    metadata: dict[str, Any]
    score: float
    citation: Citation
    position: int  # among the passages of its document, from 0
    channels: tuple[str, ...]  # those that found it
    stages: dict[str, Stage]  # "sparse", "dense", "fusion" and "rerank", as far as they ran

    def to_dict(self) -> dict[str, Any]:
        """As the command line and the servers give it. `citation` is printed; `citation_parts` has its fields."""
        return {name: getattr(self, name) for name in self.__slots__} | {
            **self.citation.to_fields(),
            "stages": {name: {"rank": rank, "score": score} for name, (rank, score) in self.stages.items()},
        }


class Hits(list[Hit]):
    """Hits, best first. `corrections` maps each misspelt word to the one searched; `seconds` has each stage's time."""

    def __init__(
        self,
        hits: Iterable[Hit],
        corrections: dict[str, str],
        seconds: dict[str, float],
        query: "Query",
        language: str,
    ) -> None:
        super().__init__(hits)
        self.corrections, self.seconds, self._query, self._language = corrections, seconds, query, language

    def highlights(self, text: str) -> list[tuple[int, int]]:
        """The spans of a text that match the query."""
        from ..analysis.analyzer import analyzer_for
        from ..analysis.highlights import highlights

        return highlights(text, self._query.slots, analyzer_for(self._language))
