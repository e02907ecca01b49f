"""What the default ranking knows of a passage beyond its two scores."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, simd_kernel
from ..vectors import HALF_SCALE, shifted_half
from .keywords import COVERAGE, HEADING, PAIRS

# Fitted to eight English sets with granite, and rounded. docs/quality.md says how they do on sets left out.
WEIGHTS = {
    "sparse": 0.16,  # BM25 as a z-score over the corpus
    "dense": 0.4,  # cosine, likewise
    "closeness": 4.2,  # grows as the cosine nears 1, so that a paraphrase outweighs shared words
    "coverage": 0.066,  # the weight of the query's terms that it holds, however often
    "heading": 0.02,  # the same, of its heading
    "pairs": 0.07,  # the share of word pairs in its BM25
    "length": 0.04,  # gives back some of what BM25 takes from a long passage
    "lift": 0.95,  # how far similar candidates score above it (Diaz, 2005)
    "neighbours": 0.25,  # how much closer to the query its nearest candidates are
}
RANGES = {"lift": (0.0, 1.0), "neighbours": (0.0, 0.5)}  # past these, a near-duplicate could pass a better passage
_OWN = 7  # the features before this one depend on no other candidate
_OWN_WEIGHTS = np.array(list(WEIGHTS.values())[:_OWN])
_POOL = 48  # candidates that are compared with each other; 32 lost .001 of mean nDCG@10, and 24 lost .003
_FARTHEST, _LONELY, _LIFT_GAIN, _MOST_LIFT = 0.15, 0.3, 1.3, 0.8


class Evidence(NamedTuple):
    """What an index knows of some passages, in any order."""

    details: np.ndarray  # see `keywords.Matches`
    lengths: np.ndarray
    mean_length: float
    vectors: np.ndarray  # see `half_bits`
    centre: np.ndarray  # of the corpus


@kernel
def compute(
    sparse: np.ndarray,
    sparse_mean: float,
    sparse_deviation: float,
    dense: np.ndarray,
    dense_mean: float,
    dense_deviation: float,
    places: np.ndarray,
    details: np.ndarray,
    lengths: np.ndarray,
    mean_length: float,
    vectors: np.ndarray,
    centre: np.ndarray,
) -> np.ndarray:
    """A row for each of `WEIGHTS`. `places` says where each candidate stands in the `Evidence` that follows it."""
    values, scores, nearness = np.zeros((_OWN + 2, len(places))), np.zeros(len(places)), np.empty(len(places))
    for i, at in enumerate(places):
        values[0, i] = (sparse[i] - sparse_mean) / sparse_deviation
        values[1, i] = (dense[i] - dense_mean) / dense_deviation
        values[2, i] = -np.log(max(1 - (dense[i] - dense_mean) / max(1 - dense_mean, 1e-3), _FARTHEST))
        values[3, i] = details[COVERAGE, at] / sparse_deviation
        values[4, i] = details[HEADING, at] / sparse_deviation
        values[5, i] = details[PAIRS, at] / sparse_deviation
        values[6, i] = max(values[0, i], 0) * (lengths[at] - mean_length) / (lengths[at] + mean_length)
        for feature in range(_OWN):
            scores[i] += _OWN_WEIGHTS[feature] * values[feature, i]
        nearness[i] = _OWN_WEIGHTS[1] * values[1, i] + _OWN_WEIGHTS[2] * values[2, i]
    pool = _best(scores, _POOL)
    _smooth(_likeness(vectors, places, pool, centre), pool, scores, nearness, values[_OWN], values[_OWN + 1])
    return values


@kernel
def _best(scores: np.ndarray, n: int) -> np.ndarray:
    """The indices of at most `n` best scores. Equal scores are all in or all out."""
    best, count = np.empty(n + 2, np.int64), 0
    for i, score in enumerate(scores):
        at = count
        while at > 0 and scores[best[at - 1]] < score:
            best[at] = best[at - 1]
            at -= 1
        best[at], count = i, min(count + 1, n + 1)
    while count > n or (0 < count < len(scores) and scores[best[count - 1]] == scores[best[n]]):
        count -= 1
    return best[:count]


@simd_kernel
def _likeness(vectors: np.ndarray, places: np.ndarray, pool: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The cube of each two candidates' cosine as seen from the centre, or 0 where that is negative."""
    offsets, norms = np.empty((len(pool), len(centre)), np.float32), np.empty(len(pool), np.float32)
    likeness = np.empty((len(pool), len(pool)), np.float32)
    for i in range(len(pool)):
        vector, offset = vectors[places[pool[i]]], offsets[i]
        for d in range(len(centre)):
            offset[d] = shifted_half(vector[d]) * HALF_SCALE - centre[d]
        for j in range(i, -1, -1):
            other, product = offsets[j], np.float32(0)
            for d in range(len(centre)):
                product += offset[d] * other[d]
            if j == i:
                norms[i] = np.sqrt(product) + np.float32(1e-6)
            cosine = max(product / (norms[i] * norms[j]), np.float32(0))
            likeness[i, j] = likeness[j, i] = cosine * cosine * cosine
    return likeness


@kernel
def _smooth(
    likeness: np.ndarray,
    pool: np.ndarray,
    scores: np.ndarray,
    nearness: np.ndarray,
    lifts: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    """Each sum runs over the whole pool, and its own share is then taken out, so that equal passages tie exactly."""
    for i, own in enumerate(pool):
        alike = above = gaps = squares = nearer = 0.0
        for j, other in enumerate(pool):
            weight, gap = np.float64(likeness[i, j]), max(scores[other] - scores[own], 0.0)
            alike, above, gaps = alike + weight, above + weight * (gap > 0), gaps + weight * gap
            squares += weight * weight
            nearer += weight * weight * (nearness[other] - nearness[own])
        itself = np.float64(likeness[i, i])
        lifts[own] = gaps * min(_LIFT_GAIN / (alike - itself + _LONELY), _MOST_LIFT / (above + 1e-9))
        neighbours[own] = nearer / (squares - itself * itself + 1e-6)
