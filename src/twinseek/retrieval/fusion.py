"""Fusions: from each channel's evidence to one score."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from ..errors import InvalidInput
from .candidates import DENSE, SPARSE, Candidates, Channel
from .protocol import as_scored

Parts = dict[str, np.ndarray]
IDENTIFIER = "identifier"


@runtime_checkable
class Fusion(Protocol):
    def parts(self, candidates: Candidates) -> Parts:
        """Named arrays that add up to each candidate's score. A candidate whose score is not finite is left out."""


def rrf(rank_lists: Iterable[Sequence[Any]], k: float = 60) -> list[tuple[Any, float]]:
    """Fuse rankings by reciprocal rank (Cormack et al., 2009). Ranks start at 1, and ties go by id.

    A ranking holds ids, or the results of a retriever or an index.
    """
    check_number("k", k)
    shares: dict[str, list[float]] = defaultdict(list)
    for ranking in rank_lists:
        if isinstance(ranking, str):
            raise InvalidInput("rrf takes a list of rankings, each a list of ids; write [ranking]")
        ids = (as_scored(item, "a ranking").id if _has_score(item) else item for item in ranking)
        for rank, id in enumerate(dict.fromkeys(ids), 1):
            shares[id].append(1 / (k + rank))
    return sorted(((id, math.fsum(parts)) for id, parts in shares.items()), key=lambda pair: (-pair[1], pair[0]))


def _has_score(item: Any) -> bool:
    return hasattr(item, "score") or (isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], float))


def check_number(name: str, value: object, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float | np.number) or not 0 <= value <= most:
        span = "that is not negative" if most == math.inf else f"from 0 to {most:g}"
        raise InvalidInput(f"{name} must be a number {span}, not {value!r:.60}")
    if not math.isfinite(value):
        raise InvalidInput(f"{name} must be finite")


@dataclass(frozen=True, kw_only=True)
class _ByChannel:
    """A fusion that weighs channels: by name, or by `alpha`, the share of those whose names start with "dense"."""

    alpha: float | None = None
    weights: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.alpha is not None:
            check_number("alpha", self.alpha, 1)
            if self.weights:
                raise InvalidInput("give a fusion alpha or weights, not both")
        for name, weight in self.weights.items():
            check_number(f"the weight of {name!r}", weight)

    def weighted(self, candidates: Candidates, total: float) -> list[tuple[str, Channel, float]]:
        """Each channel with its weight. Unless they are given by name, the weights add up to `total`."""
        channels = candidates.channels
        check_names(self.weights, channels)
        if self.weights:
            return [(name, channel, self.weights.get(name, 1.0)) for name, channel in channels.items()]
        return [(name, channels[name], total * share) for name, share in channel_shares(channels, self.alpha).items()]


def check_names(weights: Mapping[str, float], known: Collection[str]) -> None:
    if unknown := [name for name in weights if name not in known]:
        raise InvalidInput(f"there is a weight for {unknown[0]!r:.60}, but the names are {', '.join(known)}")


def channel_shares(names: Collection[str], alpha: float | None) -> dict[str, float]:
    """Dense channels share `alpha`, and the others the rest. Without alpha, all are equal."""
    dense = sum(name.startswith(DENSE) for name in names)
    if alpha is None or len(names) in (1, dense):
        return dict.fromkeys(names, 1 / len(names))
    if not dense:
        raise InvalidInput(f"alpha weighs the channels whose names start with {DENSE!r}; name one so, or give weights")
    return {name: alpha / dense if name.startswith(DENSE) else (1 - alpha) / (len(names) - dense) for name in names}


@dataclass(frozen=True)
class RRF(_ByChannel):
    """Reciprocal rank fusion: each channel adds `weight / (k + rank)`. Weights are 1 by default."""

    method: ClassVar = "rrf"
    k: float = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("RRF's k", self.k)

    def parts(self, candidates: Candidates) -> Parts:
        return {
            name: (channel.ranks > 0) * weight / (self.k + np.maximum(channel.ranks, 1))
            for name, channel, weight in self.weighted(candidates, len(candidates.channels))
        }


@dataclass(frozen=True)
class Weighted(_ByChannel):
    """A weighted sum of scores, each scaled by what its channel found.

    `scaling` is "minmax", "zscore", or "distribution" (three deviations around the mean become 0 to 1).
    """

    method: ClassVar = "weighted"
    scaling: str = "minmax"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scaling not in ("minmax", "zscore", "distribution"):
            raise InvalidInput(f"unknown scaling {self.scaling!r:.60}; use minmax, zscore or distribution")

    def parts(self, candidates: Candidates) -> Parts:
        return {name: weight * self._scaled(channel) for name, channel, weight in self.weighted(candidates, 1)}

    def _scaled(self, channel: Channel) -> np.ndarray:
        found = channel.ranks > 0
        scores = channel.scores[found].astype(float)
        if not len(scores) or scores.min() == scores.max():
            return found * 1.0
        if self.scaling == "minmax":
            scores = (scores - scores.min()) / (scores.max() - scores.min())
        else:
            scores = (scores - scores.mean()) / scores.std()
            if self.scaling == "distribution":
                scores = (scores + 3) / 6
        scaled = np.full(len(found), min(scores.min(), 0.0))  # not to be found is no better than to come last
        scaled[found] = scores
        return scaled


@dataclass(frozen=True)
class Cascade:
    """One channel's candidates in another's order. What the first did not find follows, so that `k` is filled."""

    method: ClassVar = "cascade"
    first: str = SPARSE
    then: str = DENSE

    def parts(self, candidates: Candidates) -> Parts:
        if missing := {self.first, self.then} - candidates.channels.keys():
            raise InvalidInput(f"cascade needs a channel named {min(missing)!r}; name one so, or use Cascade(a, b)")
        scores = candidates.channels[self.then].scores.astype(float)
        known = scores[~np.isnan(scores)]
        scores = np.nan_to_num(scores, nan=known.min() - 1 if len(known) else 0.0)
        return {self.then: scores, self.first: (candidates.channels[self.first].ranks == 0) * -_span(scores)}


@dataclass(frozen=True)
class Single:
    """No fusion: what one channel found, with its own scores."""

    channel: str

    def parts(self, candidates: Candidates) -> Parts:
        channel = candidates.channels[self.channel]
        return {self.channel: np.where(channel.ranks > 0, channel.scores.astype(float), -np.inf)}


@dataclass(frozen=True)
class HoldersFirst:
    """Another fusion, except that passages that hold or define the queried identifier come before all others."""

    fusion: Fusion

    def parts(self, candidates: Candidates) -> Parts:
        parts, tiers = self.fusion.parts(candidates), candidates.tiers
        if tiers is None:
            return parts
        scores = total(parts)
        lifts = np.unique(np.append(tiers, 0), return_inverse=True)[1][:-1] * _span(scores[np.isfinite(scores)])
        return parts | {IDENTIFIER: np.where(tiers < candidates.crowded_tier, -np.inf, lifts)}


class Stacked(dict[str, np.ndarray]):
    """Parts that are the rows of one matrix, and so are added up in one step."""

    def __init__(self, names: Iterable[str], matrix: np.ndarray) -> None:
        super().__init__(zip(names, matrix, strict=True))
        self.matrix = matrix


def total(parts: Parts) -> np.ndarray:
    if isinstance(parts, Stacked):
        return np.add.reduce(parts.matrix)
    first, *rest = parts.values()
    return sum(rest, first)


def _span(scores: np.ndarray) -> float:
    """Enough to lift the lowest of the scores above the highest."""
    return float(np.ceil(scores.max() - scores.min())) + 1 if len(scores) else 1.0
