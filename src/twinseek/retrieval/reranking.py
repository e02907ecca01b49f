"""The reranking stage: a second opinion on the first hits, blended into their scores."""

from collections.abc import Sequence

import numpy as np

from ..errors import InvalidInput, ModelError
from ..models import Reranker, load_reranker


def choose_reranker(rerank: bool | str | Reranker) -> Reranker:
    if rerank is True:
        return load_reranker()
    if isinstance(rerank, str):
        return load_reranker(rerank)
    if not isinstance(rerank, Reranker):
        raise InvalidInput(f"rerank takes True, a model's name or an object with score(), not {rerank!r:.60}")
    return rerank


def judge(reranker: Reranker, query: str, texts: Sequence[str]) -> np.ndarray:
    scores = np.asarray(reranker.score(query, texts), float)
    if scores.shape != (len(texts),) or not np.isfinite(scores).all():
        raise ModelError(f"{reranker!r:.100} must give one finite score for each of {len(texts)} texts")
    return scores


def blend(fused: np.ndarray, judged: np.ndarray, tiers: np.ndarray, weight: float) -> np.ndarray:
    """New scores. The reranker's are laid over the range of the fused ones, so none falls below a later hit.

    Hits move only within their tier, unless the reranker has all the weight.
    """
    scores = np.empty(len(fused))
    for group in [tiers == tier for tier in np.unique(tiers)] if weight < 1 else [np.ones(len(fused), bool)]:
        own, other = fused[group], judged[group]
        shares = (other - other.min()) / (np.ptp(other) or 1.0)
        scores[group] = (1 - weight) * own + weight * (own.min() + shares * (np.ptp(own) or 1e-6))
    return scores
