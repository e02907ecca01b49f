"""Fit the weights of a linear ranker to judgements, staying near the shipped ones unless the data says otherwise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

PULL = 100.0  # of 10, 30 and 100 the best on eight English sets with granite, by .001 of mean nDCG@10
_SCALE_PULL, _LEAST_SCALE = 0.1, 0.1
_STEPS, _CLOSE = 50, 1e-4


class Example(NamedTuple):
    """One query's candidates, some of which are relevant."""

    features: np.ndarray  # a row for each candidate
    grades: np.ndarray


def fit(examples: Sequence[Example], prior: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The weights that minimise the softmax loss (Cao et al., 2007) plus a pull towards a multiple of `prior`.

    They come back on the scale of `prior`, each within its row of `bounds`. The pull weighs less as examples add up.
    """
    if not examples:
        return prior
    starts = np.cumsum([0, *(len(example.grades) for example in examples[:-1])])
    features = np.concatenate([example.features - example.features.mean(axis=0) for example in examples])
    targets = np.concatenate([example.grades / example.grades.sum() for example in examples])
    spread = features.std(axis=0)
    weights, free = prior.astype(float), spread > 1e-9  # a feature that never varies keeps its weight
    while True:
        columns = np.column_stack([features @ weights, features[:, free] / spread[free]])
        scale, *shifts = _minimise(columns, targets, starts, np.array([_SCALE_PULL, *[PULL] * free.sum()]))
        fitted = weights.copy()
        fitted[free] += np.array(shifts) / spread[free] / max(scale, _LEAST_SCALE)
        bounded = fitted.clip(*bounds.T)
        if not (strayed := free & (bounded != fitted)).any():
            return fitted
        weights[strayed], free[strayed] = bounded[strayed], False  # and the others are fitted again


def _minimise(columns: np.ndarray, targets: np.ndarray, starts: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """Newton's method, with steps halved until they gain. The loss is strictly convex."""
    owners = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(targets)))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = columns @ weights
        scores -= np.maximum.reduceat(scores, starts)[owners]
        scores -= np.log(np.add.reduceat(np.exp(scores), starts))[owners]
        return float(pulls @ weights**2 / 2 - targets @ scores), np.exp(scores)

    weights = np.zeros(len(pulls))
    value, shares = loss(weights)
    for _ in range(_STEPS):
        gradient = (shares - targets) @ columns + pulls * weights
        weighted = columns * shares[:, None]
        expected = np.add.reduceat(weighted, starts)
        step = np.linalg.solve(weighted.T @ columns - expected.T @ expected + np.diag(pulls), gradient)
        if gradient @ step < _CLOSE:
            break
        while (tried := loss(weights - step))[0] > value:
            step /= 2
        weights, (value, shares) = weights - step, tried
    return weights
