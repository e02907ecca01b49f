"""Maximal marginal relevance (Carbonell and Goldstein, 1998)."""

import numpy as np

POOL = 50  # the first hits, among which the order changes


def diversified(scores: np.ndarray, similarities: np.ndarray, diversity: float) -> list[int]:
    """An order that starts with the first hit, and then trades each hit's score against its likeness to those before.

    Both are scaled to the range that they have here, as models differ in how far their cosines spread.
    """
    relevance, similarities = (1 - diversity) * _scaled(scores), diversity * _scaled(similarities)
    order, likeness = [0], np.zeros(len(scores))
    while len(order) < len(scores):
        relevance[order[-1]] = -np.inf
        likeness = np.maximum(likeness, similarities[order[-1]])
        order.append(int((relevance - likeness).argmax()))
    return order


def _scaled(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1.0)
