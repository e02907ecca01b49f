"""How two systems differ on the same queries, and whether chance could explain it."""

from functools import cache
from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95
_TIE = 1e-9
_FEWEST_CHANGES = 6  # with fewer, even a clean sweep comes by chance more often than one time in twenty


class Difference(NamedTuple):
    """The mean difference with its paired 95% interval, and on how many queries it is positive and negative."""

    mean: float
    low: float
    high: float
    wins: int
    losses: int

    @property
    def is_gain(self) -> bool:
        return self.low > 0 and self.wins >= _FEWEST_CHANGES

    @property
    def is_loss(self) -> bool:
        return self.high < 0 and self.losses >= _FEWEST_CHANGES

    def __str__(self) -> str:
        return f"{self.mean:+.3f} [{self.low:+.3f}, {self.high:+.3f}]"


def difference(scores: np.ndarray, baseline: np.ndarray) -> Difference:
    """Student's paired interval, for scores from 0 to 1."""
    gains = scores - baseline
    mean, count = float(gains.mean()), len(gains)
    margin = _t_quantile(count - 1) * float(gains.std(ddof=1)) / count**0.5 if count > 1 else 2.0
    wins, losses = int((gains > _TIE).sum()), int((gains < -_TIE).sum())
    return Difference(mean, max(mean - margin, -1.0), min(mean + margin, 1.0), wins, losses)


@cache
def _t_quantile(freedom: int) -> float:
    """With t = √freedom · tan θ, the density of θ is proportional to cos θ to the power of freedom − 1."""
    angles = np.linspace(0, min(np.pi / 2, 8 / freedom**0.5), 2001)
    density = np.cos(angles) ** (freedom - 1)
    mass = np.append(0, np.cumsum(density[1:] + density[:-1]))
    return float(freedom**0.5 * np.tan(np.interp(CONFIDENCE * mass[-1], mass, angles)))
