"""The default fusion: a linear ranker over corpus z-scores and the other evidence that an index has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ..errors import InvalidInput
from .candidates import DENSE, SPARSE, Candidates
from .fusion import Parts, check_number

ALPHA = 0.78
WEIGHTS = {SPARSE: 1 - ALPHA, DENSE: ALPHA}


@dataclass(frozen=True)
class Auto:
    """Scales each channel's scores by their spread over the whole corpus, so the balance follows the query.

    `weights` replace the shipped ones by the name of a feature. `alpha` shifts the balance towards the dense side.
    """

    method: ClassVar = "auto"
    alpha: float | None = None
    weights: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.alpha is not None:
            check_number("alpha", self.alpha, 1)

    def parts(self, candidates: Candidates) -> Parts:
        values = features(candidates)
        return {name: weight * values[name] for name, weight in self.weights_for(values).items()}

    def weights_for(self, names: Mapping[str, object]) -> dict[str, float]:
        """The weight of each of these features."""
        weights = {name: self.weights.get(name, WEIGHTS.get(name, 0.5)) for name in names}
        if self.alpha is not None:
            for name in weights:
                weights[name] *= self.alpha / ALPHA if name.startswith(DENSE) else (1 - self.alpha) / (1 - ALPHA)
        return weights


def features(candidates: Candidates) -> Parts:
    """Everything that `Auto` weighs. A feature's name starts with that of the channel it draws on."""
    values = {}
    for name, channel in candidates.channels.items():
        if channel.spread is None:
            raise InvalidInput(f"auto fusion needs score() and spread(), which {name!r} lacks; use rrf or weighted")
        values[name] = (channel.scores.astype(np.float64) - channel.spread.mean) / max(channel.spread.deviation, 1e-6)
    return values | candidates.features()
