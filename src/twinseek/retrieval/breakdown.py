"""A hit's score taken apart. Every number comes from the objects that ranked it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..analysis.query import Query
from .auto import Auto
from .candidates import SPARSE
from .fusion import RRF, Fusion, Parts, Weighted
from .hits import Hit
from .hybrid import Block
from .search import Ranked, Search

PAIRS, PHRASES = "(word pairs)", "(phrases)"


@dataclass(slots=True)
class StageScore:
    rank: int | None  # from 1; None if the channel only scored the passage, and did not find it
    raw: float  # BM25, cosine, the fused score, or the reranker's own
    scaled: float | None  # of a channel: what the fusion makes of `raw` before weighing it, if it scales at all


@dataclass(slots=True)
class Breakdown:
    """A ranked passage. `parts` add up to `score`, and `terms` to the sparse channel's raw score."""

    rank: int
    id: str
    position: int
    citation: str
    text: str
    score: float
    parts: dict[str, float]
    stages: dict[str, StageScore]  # "sparse", "dense", "fusion" and "rerank", as far as they ran
    terms: dict[str, float]  # the share of each term that it holds, largest first


def break_down(search: Search, ranking: Sequence[Ranked], hits: Sequence[Hit], first_rank: int) -> list[Breakdown]:
    blocks = {id(ranked.block): ranked.block for ranked in ranking}
    scaled = {key: _unweighted(search.retriever.fusion, block) for key, block in blocks.items()}
    breakdowns = []
    for rank, (ranked, hit) in enumerate(zip(ranking, hits, strict=True), first_rank):
        values = {name: float(part[ranked.at]) for name, part in scaled[id(ranked.block)].items()}
        stages = {name: StageScore(*stage, values.get(name)) for name, stage in hit.stages.items()}
        terms = term_shares(search, ranked.row) if SPARSE in stages else {}
        breakdowns.append(
            Breakdown(rank, hit.id, hit.position, str(hit.citation), hit.text, hit.score, ranked.parts, stages, terms)
        )
    return breakdowns


def term_shares(search: Search, row: int) -> dict[str, float]:
    shares, pairs, phrases = search.words.shares(row)
    named = [*zip(term_names(search.words.query), shares.tolist(), strict=True), (PAIRS, pairs), (PHRASES, phrases)]
    return {name: share for name, share in sorted(named, key=lambda pair: -pair[1]) if share}


def term_names(query: Query) -> list[str]:
    """A distinct name for each term: its text, with its role if an earlier term has that text too."""
    names, seen = [], Counter[str]()
    for term in query.terms:
        names.append(f"{term.text} ({term.role.name.lower()})" if seen[term.text] else term.text)
        seen[term.text] += 1
    return names


def _unweighted(fusion: Fusion, block: Block) -> Parts:
    """The parts that the fusion gives when each channel has the weight 1."""
    while inner := getattr(fusion, "fusion", None):  # one that only adds parts to another
        fusion = inner
    if not isinstance(fusion, Auto | RRF | Weighted):
        return {}
    return replace(fusion, alpha=None, weights=dict.fromkeys(block.candidates.channels, 1.0)).parts(block.candidates)
