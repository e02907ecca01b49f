"""An index's two channels as one retriever over passages."""

from dataclasses import dataclass

import numpy as np

from ..filters import Filter, Phrase, all_of
from ..stores.protocol import Snapshot
from ..vectors import cosines
from .candidates import DENSE, SPARSE, Candidates, Channel, ranks_among
from .fusion import Fusion
from .hybrid import HybridRetriever
from .keywords import WeightedQuery
from .protocol import Spread


@dataclass(slots=True)
class PassageQuery:
    words: WeightedQuery
    sparse: bool  # whether the words search, or only require a phrase
    vector: np.ndarray | None


class PassageRetriever(HybridRetriever):
    """Asks the store for both channels in one call, and scores every candidate on both. Its keys are rows."""

    def __init__(self, snapshot: Snapshot, fusion: Fusion, depth: int) -> None:
        self._snapshot, self.fusion, self.depth = snapshot, fusion, depth

    def gather(self, query: PassageQuery, depth: int, where: Filter | None) -> Candidates:
        snapshot, words, phrase = self._snapshot, query.words, query.words.query.required
        keywords = words.keywords() if query.sparse else None
        by_terms, by_vector = snapshot.top(
            keywords, query.vector, depth, all_of(where, Phrase(phrase)) if phrase else where
        )
        rows = np.union1d(by_terms, by_vector)
        complete = max(len(by_terms), len(by_vector)) < depth
        if phrase and len(rows):
            rows = rows[words.holders(rows, phrase)]
        if not len(rows):
            empty = Channel(np.empty(0), np.empty(0, np.int64), Spread(0.0, 1.0))
            return Candidates(rows, {SPARSE: empty, DENSE: empty}, complete)

        order = snapshot.order(rows).argsort()
        candidates = Candidates(rows[order], {}, complete)
        if query.sparse:
            evidence = words.evidence(rows)
            scores = ranking = evidence.scores[order]
            found = np.isin(candidates.keys, by_terms).nonzero()[0]
            if evidence.tiers is not None:
                candidates.tiers = evidence.tiers[order]
                ranking = scores + candidates.tiers * (scores.max() + 1)
                if len(by_terms) == depth and len(found):
                    candidates.crowded_tier = int(candidates.tiers[found].min())
            candidates.channels[SPARSE] = Channel(scores, ranks_among(found, ranking), words.spread)
        if query.vector is not None:
            scores = cosines(snapshot.vectors(rows), query.vector)[order]
            found = np.isin(candidates.keys, by_vector).nonzero()[0]
            candidates.channels[DENSE] = Channel(
                scores, ranks_among(found, scores), dense_spread(snapshot, query.vector)
            )
        return candidates


def dense_spread(snapshot: Snapshot, vector: np.ndarray) -> Spread:
    sample = cosines(snapshot.sample(), vector)
    return Spread(float(sample.mean()), float(sample.std()))
