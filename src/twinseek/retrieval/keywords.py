"""The sparse channel: BM25 over a query's terms, and over its pairs of neighbouring words."""

from typing import NamedTuple

import numpy as np

from ..analysis.analyzer import phrase_terms
from ..analysis.occurrences import FLAGS, IN_HEADING, POSITION, SLOT, Occurrences, hold_phrase
from ..analysis.query import SPELT_OUT, Query, Unit
from ..analysis.words import GRAM
from ..jit import brief_kernel
from ..stores.protocol import K1, B, Keywords, Snapshot, Statistics
from .protocol import Spread

MOST_TERMS = 1000  # of a longer query, the rarest count
PAIR_BOOST = 0.2
_PHRASE_BOOST = 0.5
TERMS, PAIRS, COVERAGE, HEADING, TIER = range(5)  # the rows of `_score`'s result


class Matches(NamedTuple):
    """What the query's terms say of given passages."""

    scores: np.ndarray
    tiers: np.ndarray | None
    details: np.ndarray  # a row for each of TERMS to TIER
    lengths: np.ndarray


class WeightedQuery:
    """A query with the weights that the index's statistics give its terms."""

    def __init__(self, query: Query, snapshot: Snapshot) -> None:
        self.query, self._snapshot = query, snapshot
        self.ids = np.fromiter(query.slots, np.int64, len(query.slots))
        self.statistics: Statistics = snapshot.statistics(self.ids)
        self.tiers = np.zeros(len(self.ids))
        for slot, tier in query.tiers.items():
            self.tiers[slot] = tier
        self.pairs = np.array(query.pairs, np.int64).reshape(-1, 3)
        self.weights, self.pair_weights, *spread = _weigh(
            self.statistics.frequencies, self.statistics.passages, np.array(query.boosts, float), self.pairs
        )
        self.spread = Spread(*spread)

    def keywords(self) -> Keywords | None:
        """What a store searches for; None if no passage can match."""
        frequencies = self.statistics.frequencies
        chosen = frequencies > 0
        for unit in self.query.units:
            if unit.compound:
                self._drop_grams(unit, chosen)
        slots = chosen.nonzero()[0]
        if not len(slots):
            return None
        bonuses = self.tiers * (self.weights.sum() + 1)
        if len(slots) > MOST_TERMS:
            slots = slots[np.argsort(-(self.weights + bonuses)[slots], kind="stable")[:MOST_TERMS]]
        return Keywords(self.ids[slots], self.weights[slots], bonuses[slots], self.statistics.mean_length)

    def evidence(self, rows: np.ndarray) -> Matches:
        """`rows` ascend."""
        occurrences = self._snapshot.occurrences(rows, self.ids)
        details = self._score(occurrences, self.weights, self.pair_weights)
        scores, tiers = details[TERMS] + details[PAIRS], details[TIER]
        for phrase in self.query.favoured:
            scores += self.holders(rows, phrase) * self._phrase_weight(phrase)
        if self.query.spelt_out:
            tiers = tiers + SPELT_OUT * self.holders(rows, self.query.spelt_out)
        return Matches(scores, tiers if tiers.any() else None, details, occurrences.lengths)

    def holders(self, rows: np.ndarray, phrase: tuple[int, ...]) -> np.ndarray:
        return hold_phrase(self._snapshot.occurrences(rows, phrase_terms(phrase)), phrase)

    def shares(self, row: int) -> tuple[np.ndarray, float, float]:
        """One passage's score taken apart: the share of each term, of the word pairs, and of quoted phrases."""
        rows = np.array([row])
        occurrences, evidence = self._snapshot.occurrences(rows, self.ids), self.evidence(rows)
        shares = np.zeros(len(self.ids))
        for slot in np.unique(occurrences.found[:, SLOT]):
            alone = np.where(np.arange(len(shares)) == slot, self.weights, 0.0)
            shares[slot] = self._score(occurrences, alone, self.pair_weights)[TERMS, 0]
        terms, pairs = evidence.details[[TERMS, PAIRS], 0].tolist()
        return shares, pairs, float(evidence.scores[0]) - (terms + pairs)

    def _score(self, occurrences: Occurrences, weights: np.ndarray, pair_weights: np.ndarray) -> np.ndarray:
        return _score(*occurrences, weights, self.tiers, self.pairs, pair_weights, self.statistics.mean_length)

    def _phrase_weight(self, phrase: tuple[int, ...]) -> float:
        return _PHRASE_BOOST * max(float(self.weights[np.isin(self.ids, phrase_terms(phrase))].sum()), 1.0)

    def _drop_grams(self, unit: Unit, chosen: np.ndarray) -> None:
        """Pieces of a code find passages only if none holds the code itself. They always count in the score."""
        slots = self.query.slots
        if any(t.text == unit.squashed and t.role is not GRAM and chosen[slots.get(t.id, 0)] for t in unit.terms):
            chosen[[slots[term.id] for term in unit.terms if term.role is GRAM]] = False


@brief_kernel
def _weigh(
    frequencies: np.ndarray, passages: int, boosts: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The weights of terms and pairs, and the mean and deviation of the score, taking terms as independent."""
    weights, idf = np.zeros(len(boosts)), np.zeros(len(boosts))
    mean = variance = 0.0
    for slot, frequency in enumerate(frequencies):
        if frequency > 0:
            idf[slot] = np.log(1 + (passages - frequency + 0.5) / (frequency + 0.5))
            weights[slot] = boosts[slot] * idf[slot]
            share, typical = frequency / (passages + 1), 0.5 * weights[slot]
            mean += typical * share
            variance += typical * typical * share * (1 - share)
    pair_weights = np.empty(len(pairs))
    for pair in range(len(pairs)):
        pair_weights[pair] = PAIR_BOOST * min(idf[pairs[pair, 0]] + idf[pairs[pair, 1]], np.log(1.0 + passages))
    return weights, pair_weights, mean, np.sqrt(variance)


@brief_kernel
def _score(
    found: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
    tiers: np.ndarray,
    pairs: np.ndarray,
    pair_weights: np.ndarray,
    mean_length: float,
) -> np.ndarray:
    details = np.zeros((5, len(ends)))
    counts, pair_counts = np.zeros(len(weights), np.int64), np.zeros(len(pairs), np.int64)
    last, in_heading = np.empty(len(weights), np.int64), np.zeros(len(weights), np.bool_)
    # The pairs that end in each slot, as linked lists.
    first_pair, next_pair = np.full(len(weights), -1), np.empty(len(pairs), np.int64)
    for pair in range(len(pairs)):
        next_pair[pair], first_pair[pairs[pair, 1]] = first_pair[pairs[pair, 1]], pair
    start = 0
    for i, end in enumerate(ends):
        for at in range(start, end):
            slot, position = found[at, SLOT], found[at, POSITION]
            pair = first_pair[slot]
            while pair >= 0:
                before = pairs[pair, 0]
                pair_counts[pair] += counts[before] > 0 and position - last[before] <= pairs[pair, 2]
                pair = next_pair[pair]
            counts[slot] += 1
            last[slot] = position
            in_heading[slot] |= found[at, FLAGS] & IN_HEADING > 0
        # Sums run in the order of the query, so that passages with the same words tie exactly.
        saturation = K1 * (1 - B + B * lengths[i] / mean_length)
        for slot in range(len(weights) if end > start else 0):
            if counts[slot]:
                details[TERMS, i] += weights[slot] * counts[slot] / (counts[slot] + saturation)
                details[COVERAGE, i] += weights[slot]
                details[HEADING, i] += weights[slot] * in_heading[slot]
                details[TIER, i] += tiers[slot]
                counts[slot], in_heading[slot] = 0, False
        for pair in range(len(pairs) if end > start + 1 else 0):
            if pair_counts[pair]:
                details[PAIRS, i] += pair_weights[pair] * pair_counts[pair] / (pair_counts[pair] + saturation)
                pair_counts[pair] = 0
        start = end
    return details
