"""An index's two channels as one retriever over passages."""

from dataclasses import dataclass

import numpy as np

from ..filters import Filter, Phrase, all_of
from ..jit import brief_kernel
from ..stores.protocol import Snapshot
from ..vectors import dot_rows, half_bits, moments
from .candidates import DENSE, SPARSE, Candidates, Channel, ranks_among
from .features import Evidence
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
        rows, found = _union(np.sort(by_terms), np.sort(by_vector))
        complete = max(len(by_terms), len(by_vector)) < depth
        if phrase and len(rows):
            holders = words.holders(rows, phrase)
            rows, found = rows[holders], found[:, holders]
        if not len(rows):
            empty = Channel(np.empty(0), np.empty(0, np.int64), Spread(0.0, 1.0))
            return Candidates(rows, {SPARSE: empty, DENSE: empty}, complete)

        order = snapshot.order(rows).argsort()
        candidates, found = Candidates(rows[order], {}, complete, places=order), found.take(order, axis=1)
        if query.sparse:
            matches = words.evidence(rows)
            scores = ranking = matches.scores[order]
            own = found[0].nonzero()[0]
            if matches.tiers is not None:
                candidates.tiers = matches.tiers[order]
                ranking = scores + candidates.tiers * (scores.max() + 1)
                if len(by_terms) == depth and len(own):
                    candidates.crowded_tier = int(candidates.tiers[own].min())
            candidates.channels[SPARSE] = Channel(scores, ranks_among(own, ranking), words.spread)
        if query.vector is not None:
            vectors, (spread, centre) = half_bits(snapshot.vectors(rows)), dense_spread(snapshot, query.vector)
            scores = dot_rows(vectors, order, query.vector)
            candidates.channels[DENSE] = Channel(scores, ranks_among(found[1].nonzero()[0], scores), spread)
            if query.sparse:
                mean_length = words.statistics.mean_length
                candidates.evidence = Evidence(matches.details, matches.lengths, mean_length, vectors, centre)
        return candidates


def vectors_of(snapshot: Snapshot, rows: np.ndarray) -> np.ndarray:
    """The float32 vectors of rows in any order."""
    return snapshot.vectors(np.sort(rows))[rows.argsort().argsort()].astype(np.float32)


def dense_spread(snapshot: Snapshot, vector: np.ndarray) -> tuple[Spread, np.ndarray]:
    """The spread of the query's cosines over the corpus, and the centre of the corpus."""
    mean, deviation, centre = moments(half_bits(snapshot.sample()), vector)
    return Spread(mean, deviation), centre


@brief_kernel
def _union(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge ascending rows, and mark which of the two holds each."""
    rows, found = np.empty(len(first) + len(second), np.int64), np.zeros((2, len(first) + len(second)), np.bool_)
    i = j = count = 0
    while i < len(first) or j < len(second):
        rows[count] = first[i] if j == len(second) or (i < len(first) and first[i] < second[j]) else second[j]
        found[0, count] = i < len(first) and first[i] == rows[count]
        found[1, count] = j < len(second) and second[j] == rows[count]
        i, j, count = i + found[0, count], j + found[1, count], count + 1
    return rows[:count], found[:, :count]
