"""Whether anything that a search found is about its query, by the evidence of both channels."""

from math import log, sqrt
from typing import NamedTuple

import numpy as np

from ..analysis.occurrences import SLOT
from ..analysis.words import Role, has_digit
from ..retrieval.candidates import DENSE, Candidates
from ..retrieval.search import Search


class Scale(NamedTuple):
    """Where a model's cosines tell a subject from chance."""

    threshold: float  # for a question of several words, among _USUAL_SIZE passages
    step: float  # about one deviation of its cosines between unrelated texts


# These, and the numbers of steps below, were chosen on the sets of benchmarks/context.py.
SCALES = {
    "ibm-granite/granite-embedding-small-english-r2": Scale(0.81, 0.024),
    "sentence-transformers/all-MiniLM-L6-v2": Scale(0.33, 0.07),
}
_USUAL_SIZE, _LARGEST_SIZE = 2_200, 25_000  # nothing larger was measured
_MOST_WORDS = 0.7  # a passage with this share of the query's words is about it, whatever its cosine
_WORD_STEPS = 2.0  # what all of the query's words would add to a passage's cosine
_STUB_STEPS = 2.5  # what a passage of no length loses, as very short ones lie near every query
_ONE_WORD_STEPS = 2.7  # what a query of one word is let off, as its cosines say little
_LONG_QUERY = 8, 20  # words, over which the threshold rises by a step: a long query on the subject scores high


def off_topic(search: Search, candidates: Candidates, min_similarity: float | None) -> str | None:
    """Why the candidates are not about the query, or None if they may be. Without a threshold, they always may."""
    scale = SCALES.get((search.snapshot.settings["model"] or {}).get("name", ""))
    if min_similarity is not None:
        scale = Scale(min_similarity, 0.0) if min_similarity else None
    if not scale or search.vector is None or candidates.tiers is not None or search.words.query.required:
        return None
    cosines = candidates.channels[DENSE].scores
    best = float(cosines.max())
    if best >= scale.threshold + scale.step * (_chance(_LARGEST_SIZE) + _STUB_STEPS + 1):  # enough in any case
        return None
    ascending = candidates.keys.argsort()
    shares, lengths = _held(search, candidates.keys[ascending])
    if shares.max() >= _MOST_WORDS:
        return None
    evidence = cosines[ascending] + scale.step * (_WORD_STEPS * shares - _STUB_STEPS * 4 / (lengths + 4))
    if evidence.max() >= scale.threshold + scale.step * _steps(search, candidates):
        return None
    place = "in the index" if search.options.where is None else "that passes the filter"
    return (
        f"nothing {place} is about the question: no passage holds most of its words, "
        f"and the closest has a similarity of only {best:.2f}"
    )


def _steps(search: Search, candidates: Candidates) -> float:
    """How far the threshold moves for this query and this many passages."""
    words = [unit.squashed for unit in search.words.query.units]
    if not words or (len(words) <= 2 and any(map(has_digit, words))):  # a code lies near any other, even among few
        return 0.0
    passages = search.words.statistics.passages
    if search.where is not None:  # only what the filter lets through may count, or a scope would tell of the rest
        passages = max(search.snapshot.count(search.where), len(candidates))
    long = float(np.interp(len(words), _LONG_QUERY, (0, 1)))
    return _chance(min(passages, _LARGEST_SIZE)) - _ONE_WORD_STEPS / len(words) ** 2 + long


def _chance(passages: int) -> float:
    """The best of n unrelated cosines rises as √(2 ln n) deviations."""
    return sqrt(2 * log(passages)) - sqrt(2 * log(_USUAL_SIZE))


def _held(search: Search, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the query's words that each passage holds, and its length. Rare words count for more."""
    words = search.words
    passages, _, frequencies = words.statistics
    weights = np.log(1 + (passages + 1) / (frequencies + 1))
    weights *= [term.role in (Role.WORD, Role.PART, Role.BIGRAM) for term in words.query.terms]
    occurrences = search.snapshot.occurrences(rows, words.ids)
    held = np.zeros((len(rows), len(weights)), bool)
    held[occurrences.passages(), occurrences.found[:, SLOT]] = True
    return held @ weights / (weights.sum() or 1.0), occurrences.lengths
