"""Fusing any number of retrievers into one ranking that does not depend on how much of it is read."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import limits
from ..errors import InvalidInput
from ..filters import Where
from ..threads import in_threads
from .auto import Auto
from .candidates import Candidates, Channel, best_first
from .fusion import RRF, Fusion, HoldersFirst, Parts, Weighted, total
from .methods import choose_fusion
from .options import DEPTH, check_count
from .protocol import Retriever, Scored, ScoringRetriever, as_scored

T = TypeVar("T")
_GROWTH = 4
PAGING = "paging"


class Block(NamedTuple):
    """What one depth adds to a ranking."""

    candidates: Candidates
    parts: Parts
    scores: np.ndarray  # of every candidate
    order: np.ndarray  # the candidates that this block ranks, best first


def fuse(candidates: Candidates, fusion: Fusion, ranked: np.ndarray | None = None, ceiling: float = np.inf) -> Block:
    """Rank the candidates whose keys are not among `ranked`, with no score above `ceiling`."""
    parts = fusion.parts(candidates)
    scores = total(parts)
    if ranked is not None:
        fused, scores = scores, np.minimum(scores, ceiling)
        parts = parts | {PAGING: np.minimum(ceiling - fused, 0.0)}
        order = best_first(fused)
        order = order[~np.isin(candidates.keys[order], ranked)]
    else:
        order = best_first(scores)
    return Block(candidates, parts, scores, order[np.isfinite(scores[order])])


class HybridRetriever:
    """Fuses named retrievers, which run at the same time. Each is asked for its best `depth`, and for more on demand.

    The default fusion is `auto` if every retriever is a `ScoringRetriever`, and `rrf` otherwise.
    """

    def __init__(
        self,
        retrievers: Mapping[str, Retriever],
        fusion: str | Fusion | None = None,
        *,
        alpha: float | None = None,
        depth: int = DEPTH,
    ) -> None:
        if not (
            isinstance(retrievers, Mapping) and retrievers and all(hasattr(r, "search") for r in retrievers.values())
        ):
            raise InvalidInput('retrievers are given by name: {"sparse": a, "dense": b}, each with a search method')
        check_count("depth", depth, 1)
        self.retrievers, self.depth = dict(retrievers), depth
        scoring = all(isinstance(retriever, ScoringRetriever) for retriever in retrievers.values())
        self.fusion = choose_fusion(fusion, alpha, Auto() if scoring else RRF())

    def search(self, query: str, k: int = 10, where: Where | None = None) -> list[Scored]:
        check_count("k", k, 0)
        ranking = (
            Scored(block.candidates.keys[at], float(block.scores[at]))
            for block in self.blocks(query, where)
            for at in block.order
        )
        return list(islice(ranking, k))

    def blocks(self, query: Any, where: Any) -> Iterator[Block]:
        """The whole ranking. Each block searches deeper and adds what is new, so nothing before it moves."""
        depth, ranked, ceiling = self.depth, None, np.inf
        while True:
            block = fuse(self.gather(query, depth, where), self.fusion, ranked, ceiling)
            yield block
            if block.candidates.complete:
                return
            if len(block.order):
                keys = block.candidates.keys[block.order]
                ranked, ceiling = keys if ranked is None else np.append(ranked, keys), block.scores[block.order[-1]]
            depth *= _GROWTH

    def gather(self, query: Any, depth: int, where: Any) -> Candidates:
        asked = min(depth, limits.RESULTS)
        results = self._each(lambda name, retriever: list(retriever.search(query, asked, where=where)))
        found = {name: _first_scores(f"the retriever {name!r}", each) for name, each in results.items()}
        ids = sorted({id for scores in found.values() for id in scores})
        inner = self.fusion.fusion if isinstance(self.fusion, HoldersFirst) else self.fusion
        scoring = not isinstance(inner, RRF | Weighted)  # these read only what each channel found

        def channel(name: str, retriever: Retriever) -> Channel:
            scores, spread = found[name], None
            ranks = {id: rank for rank, id in enumerate(scores, 1)}
            if scoring and isinstance(retriever, ScoringRetriever):
                others = [id for id in ids if id not in scores]
                scores = scores | dict(zip(others, retriever.score(query, others) if others else (), strict=True))
                spread = retriever.spread(query)
            column = np.array([scores.get(id, np.nan) for id in ids], float)
            return Channel(column, np.array([ranks.get(id, 0) for id in ids], np.int64), spread)

        complete = all(len(each) < depth for each in results.values())
        return Candidates(np.array(ids, object), self._each(channel, scoring), complete)

    def _each(self, call: Callable[[str, Retriever], T], at_once: bool = True) -> dict[str, T]:
        named = list(self.retrievers.items())
        results = in_threads(lambda each: call(*each), named, len(named) if at_once else 1)
        return dict(zip(self.retrievers, results, strict=True))


def _first_scores(source: str, results: Sequence[Any]) -> dict[str, float]:
    scored = [as_scored(result, source) for result in results]
    if scored and scored[-1].score > scored[0].score:
        raise InvalidInput(f"{source} gave rising scores, but higher must be better; negate distances")
    scores: dict[str, float] = {}
    for id, score in scored:
        if not math.isfinite(score):
            raise InvalidInput(f"{source} gave {id!r:.60} the score {score}; scores must be finite")
        scores.setdefault(id, score)
    return scores
