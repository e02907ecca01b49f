"""Fit the weights of a linear ranker to judgements, staying near the shipped ones unless the data says otherwise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

PULL = 30.0
_SCALE_PULL = 0.1
_STEPS, _CLOSE = 50, 1e-4


class Example(NamedTuple):
    """One query's candidates, some of which are relevant."""

    features: np.ndarray  # a row for each candidate
    grades: np.ndarray


def fit(examples: Sequence[Example], prior: np.ndarray, pull: float = PULL) -> np.ndarray:
    """The weights that minimise the softmax loss (Cao et al., 2007) plus a pull towards a multiple of `prior`.

    They come back on the scale of `prior`. The pull weighs less as the examples grow in number.
    """
    if not examples:
        return prior
    starts = np.cumsum([0, *(len(example.grades) for example in examples[:-1])])
    features = np.concatenate([example.features - example.features.mean(axis=0) for example in examples])
    targets = np.concatenate([example.grades / example.grades.sum() for example in examples])
    spread = features.std(axis=0)
    spread[spread < 1e-9] = np.inf  # a feature that never varies keeps its weight
    columns = np.column_stack([features @ prior, features / spread])
    pulls = np.array([_SCALE_PULL, *[pull] * len(prior)])
    scale, *shifts = _minimise(columns, targets, starts, pulls)
    return prior + np.array(shifts) / spread / max(scale, 0.1)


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
