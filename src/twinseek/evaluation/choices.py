"""Ways to search: the settings that an index can be tuned to, and the systems that a trial ranks under."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..analysis.analyzer import Analyzer
from ..retrieval.auto import Auto
from ..retrieval.candidates import DENSE, SPARSE
from ..retrieval.fusion import Fusion, HoldersFirst, Single
from ..retrieval.methods import Method, choose_fusion, from_data, to_data
from ..retrieval.options import DEPTH
from ..retrieval.precedents import PRECEDENTS, Precedents


@dataclass(frozen=True)
class System:
    fusion: Fusion
    depth: int = DEPTH
    precedents: Precedents | None = None
    channel: str | None = None  # the only one that it uses
    rerank_weight: float | None = None  # None: no reranking


KEYWORDS = System(HoldersFirst(Single(SPARSE)), channel=SPARSE)
VECTORS = System(Single(DENSE), channel=DENSE)


def asked_for(fusion: str | Fusion, alpha: float | None = None, depth: int = DEPTH) -> System:
    """What a search with these options does."""
    return System(choose_fusion(fusion, alpha, Auto()), depth)


class Choice(NamedTuple):
    """What a plain hybrid search does. The defaults are the shipped ones."""

    method: Method = Auto()
    precedents: Precedents | None = None
    depth: int = DEPTH

    @classmethod
    def from_data(cls, tuned: Mapping[str, Any], analyzer: Analyzer) -> "Choice":
        precedents = Precedents.from_data(tuned[PRECEDENTS], analyzer) if PRECEDENTS in tuned else None
        return cls(from_data(tuned["fusion"]), precedents, tuned.get("depth", DEPTH))

    def to_data(self) -> dict[str, Any]:
        remembered = {PRECEDENTS: self.precedents.to_data()} if self.precedents else {}
        return {"fusion": to_data(self.method), "depth": self.depth, **remembered}

    @property
    def system(self) -> System:
        return System(choose_fusion(None, None, self.method), self.depth, self.precedents)
