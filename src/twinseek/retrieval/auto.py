"""The default fusion: a linear ranker over corpus z-scores and the other evidence that an index has."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from ..errors import InvalidInput
from .candidates import DENSE, SPARSE, Candidates, Channel
from .features import WEIGHTS, compute
from .fusion import Parts, Stacked, channel_shares, check_names, check_number

ALPHA = 0.78  # the dense share of plain z-scores, and the alpha at which `WEIGHTS` apply as they are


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
        names, values = _features(candidates)
        return Stacked(names, values * np.array([*self.weights_for(names).values()])[:, None])

    def weights_for(self, names: Collection[str]) -> dict[str, float]:
        """The weight of each of these features."""
        if self.weights:
            check_names(self.weights, dict.fromkeys([*names, *WEIGHTS]))
        if "closeness" not in names:  # only the channels of some retrievers
            usual = ALPHA if any(name.startswith(DENSE) for name in names) else None
            shares = channel_shares(names, usual if self.alpha is None else self.alpha)
            return {name: self.weights.get(name, share) for name, share in shares.items()}
        weights = WEIGHTS | dict(self.weights)
        if self.alpha is None:
            return weights
        # What draws on more than a channel's score fades towards both ends, where one channel's own order is left.
        sparse, dense = (1 - self.alpha) / (1 - ALPHA), self.alpha / ALPHA
        factors = {SPARSE: sparse, DENSE: dense, "closeness": dense}
        return {name: weight * factors.get(name, min(sparse, dense)) for name, weight in weights.items()}


def features(candidates: Candidates) -> Parts:
    """Everything that `Auto` weighs."""
    return Stacked(*_features(candidates))


def condensed(candidates: Candidates) -> Candidates:
    """Candidates that rank the same, without the vectors that take most of their memory."""
    if candidates.evidence is None:
        return candidates
    return replace(candidates, features=_features(candidates)[1], evidence=None, places=None)


def _features(candidates: Candidates) -> tuple[Collection[str], np.ndarray]:
    if candidates.features is not None:
        return WEIGHTS, candidates.features
    channels = {name: _with_spread(name, channel) for name, channel in candidates.channels.items()}
    if candidates.evidence is None or candidates.places is None or len(channels) == 1:
        return channels, np.array(
            [(raw.astype(float) - mean) / deviation for raw, mean, deviation in channels.values()]
        )
    arguments = (*channels[SPARSE], *channels[DENSE], candidates.places, *candidates.evidence)
    return WEIGHTS, compute(*arguments)


def _with_spread(name: str, channel: Channel) -> tuple[np.ndarray, float, float]:
    if channel.spread is None:
        raise InvalidInput(f"auto fusion needs score() and spread(), which {name!r} lacks; use rrf or weighted")
    return channel.scores, channel.spread[0], max(channel.spread[1], 1e-6)
