"""One search, from the query's text to hits. Context, explanations and evaluation read the same object."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from time import perf_counter
from typing import NamedTuple

import numpy as np

from .. import metadata
from ..analysis.analyzer import analyzer_for
from ..analysis.query import parse_query
from ..filters import Filter
from ..passages import Citation
from ..stores.protocol import Keyed, Snapshot
from . import spelling
from .auto import Auto
from .candidates import DENSE, SPARSE, best_first
from .fusion import IDENTIFIER, Fusion, HoldersFirst, Single
from .hits import Hit, Hits, Stage
from .hybrid import Block
from .keywords import WeightedQuery
from .methods import choose_fusion, from_data
from .options import DEPTH, RERANK_WEIGHT, Options
from .passages import PassageQuery, PassageRetriever
from .precedents import PRECEDENTS, Precedents
from .reranking import blend, choose_reranker, judge

FUSION, RERANK = "fusion", "rerank"
_KEYS_AT_ONCE = 32


class Ranked(NamedTuple):
    """A passage in a ranking. Its `parts` add up to its score."""

    row: int
    score: float
    block: Block
    at: int  # among the block's candidates
    fused_rank: int
    reranked: Stage | None = None

    @property
    def parts(self) -> dict[str, float]:
        parts = {name: float(values[self.at]) for name, values in self.block.parts.items()}
        return parts | {RERANK: self.score - float(self.block.scores[self.at])} if self.reranked else parts


class Search:
    """Good for as long as its snapshot is open. `vector` is a unit float32 vector, or None for keywords alone."""

    def __init__(
        self, snapshot: Snapshot, text: str, vector: np.ndarray | None, where: Filter | None, options: Options
    ) -> None:
        self.snapshot, self.text, self.vector, self.where, self.options = snapshot, text, vector, where, options
        self.seconds: dict[str, float] = {}
        self._clock = perf_counter()
        self._tuned = snapshot.settings.get("tuned") or {}

        self.analyzer = analyzer_for(snapshot.settings["language"])
        self.words = WeightedQuery(parse_query(text, self.analyzer), snapshot)
        self.corrections: dict[str, str] = {}
        if options.mode != DENSE:
            self.corrections = spelling.corrections(
                self.words.query, self.words.statistics, snapshot, self.analyzer, where
            )
        if self.corrections:
            self.words = WeightedQuery(parse_query(spelling.corrected(text, self.corrections), self.analyzer), snapshot)
        self._lap("analyze")

        self.retriever = PassageRetriever(snapshot, self._fusion(), options.depth or self._tuned.get("depth", DEPTH))
        self.query = PassageQuery(self.words, options.mode != DENSE, vector)

    def ranking(self) -> Iterator[Ranked]:
        """Every passage that the search finds, best first. It goes deeper only as far as it is read."""
        blocks = self._timed(self.retriever.blocks(self.query, self.where))
        ranking = fused(blocks, self.options.per_document, self.snapshot)
        return self.reranked(ranking) if self.options.rerank not in (None, False) else ranking

    def _timed(self, blocks: Iterator[Block]) -> Iterator[Block]:
        for block in blocks:
            self._lap("retrieve")
            yield block

    def reranked(self, ranking: Iterator[Ranked]) -> Iterator[Ranked]:
        reranker = choose_reranker(self.options.rerank or True)
        if not (top := list(islice(ranking, self.options.rerank_depth))):
            return ranking
        stored = self.snapshot.passages(np.array([ranked.row for ranked in top]))
        judged = judge(reranker, self.text, [passage.passage().content for passage in stored])
        weight = self.options.rerank_weight
        top = blended(top, judged, self._tuned.get("rerank_weight", RERANK_WEIGHT) if weight is None else weight)
        self._lap(RERANK)
        return chain(top, ranking)

    def hits(self, ranking: Sequence[Ranked]) -> Hits:
        hits = []
        stored = self.snapshot.passages(np.array([ranked.row for ranked in ranking])) if ranking else []
        for ranked, passage in zip(ranking, stored, strict=True):
            block, at = ranked.block, ranked.at
            stages = {
                name: Stage(channel.ranks.item(at) or None, channel.scores.item(at))
                for name, channel in block.candidates.channels.items()
            }
            channels = tuple([name for name, stage in stages.items() if stage.rank])
            stages[FUSION] = Stage(ranked.fused_rank, block.scores.item(at))
            if ranked.reranked:
                stages[RERANK] = ranked.reranked
            citation = (passage.layout and passage.passage().citation) or Citation(passage.id)
            fields = metadata.decode(passage.metadata)
            hits.append(
                Hit(
                    passage.id,
                    passage.text,
                    passage.title,
                    fields,
                    ranked.score,
                    citation,
                    passage.position,
                    channels,
                    stages,
                )
            )
        self._lap("fetch")
        return Hits(hits, self.corrections, self.seconds, self.words.query, self.snapshot.settings["language"])

    def _fusion(self) -> Fusion:
        default = from_data(self._tuned["fusion"]) if "fusion" in self._tuned else Auto()
        fusion = choose_fusion(self.options.fusion, self.options.alpha, default)  # checked, even where it is not used
        if self.options.mode == DENSE:
            return Single(DENSE)
        if self.vector is None:
            return HoldersFirst(Single(SPARSE))
        if PRECEDENTS in self._tuned and self.options.fusion is None and self.options.alpha is None:
            precedents = Precedents.from_data(self._tuned[PRECEDENTS], self.analyzer)
            return precedents.added_to(fusion, self.text, self.snapshot)
        return fusion

    def _lap(self, stage: str) -> None:
        now = perf_counter()
        self.seconds[stage] = self.seconds.get(stage, 0.0) + now - self._clock
        self._clock = now


def fused(blocks: Iterator[Block], per_document: int | None, snapshot: Keyed) -> Iterator[Ranked]:
    """The blocks' passages, with at most `per_document` of each document."""
    rank = 0
    taken: Counter[str] = Counter()
    for block in blocks:
        for start in range(0, len(block.order), _KEYS_AT_ONCE):
            order = block.order[start : start + _KEYS_AT_ONCE]
            rows = block.candidates.keys[order]
            keys = snapshot.keys(rows) if per_document else ()
            for i, (at, row, score) in enumerate(
                zip(order.tolist(), rows.tolist(), block.scores[order].tolist(), strict=True)
            ):
                if per_document:
                    taken[keys[i][0]] += 1
                    if taken[keys[i][0]] > per_document:
                        continue
                rank += 1
                yield Ranked(row, score, block, at, rank)


def blended(top: Sequence[Ranked], judged: np.ndarray, weight: float) -> list[Ranked]:
    """The first hits in the order that the reranker's scores, at this weight, give them."""
    tiers = [0 if (t := ranked.block.candidates.tiers) is None else t[ranked.at] for ranked in top]
    pinned = IDENTIFIER in top[0].block.parts
    scores = blend(np.array([ranked.score for ranked in top]), judged, np.array(tiers) * pinned, weight)
    return [
        top[at]._replace(score=scores.item(at), reranked=Stage(rank, judged.item(at)))
        for rank, at in enumerate(best_first(scores).tolist(), 1)
    ]
