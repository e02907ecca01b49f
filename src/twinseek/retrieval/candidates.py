"""What fusion works on: the union of what the channels found, with each channel's evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .protocol import Spread

if TYPE_CHECKING:
    from .features import Evidence

SPARSE, DENSE = "sparse", "dense"


@dataclass(slots=True)
class Channel:
    """One retriever's view of every candidate."""

    scores: np.ndarray  # NaN where it neither found nor scored the candidate
    ranks: np.ndarray  # from 1, among those that it found; 0 for the others
    spread: Spread | None = None


@dataclass(slots=True)
class Candidates:
    """Candidates stand in the order that settles ties: by id, then by position."""

    keys: np.ndarray  # ids, or a snapshot's rows
    channels: dict[str, Channel]
    complete: bool = True  # whether a deeper search would find no more
    tiers: np.ndarray | None = None  # for a query that is an identifier or a name: how exactly each holds it
    crowded_tier: int = 0  # more passages of this tier may exist than were found
    evidence: "Evidence | None" = field(default=None, repr=False)
    places: np.ndarray | None = None  # where each candidate stands in `evidence`
    features: np.ndarray | None = field(default=None, repr=False)  # made of `evidence`, and kept in its place

    def __len__(self) -> int:
        return len(self.keys)

    def within(self, depth: int, channels: Sequence[str] | None = None) -> "Candidates":
        """Those that a shallower search, or one with fewer channels, would have found."""
        chosen = {name: self.channels[name] for name in channels or self.channels}
        found = {name: (channel.ranks > 0) & (channel.ranks <= depth) for name, channel in chosen.items()}
        kept = np.flatnonzero(np.any(list(found.values()), axis=0))
        return replace(
            self,
            keys=self.keys[kept],
            channels={n: Channel(c.scores[kept], (c.ranks * found[n])[kept], c.spread) for n, c in chosen.items()},
            tiers=None if self.tiers is None else self.tiers[kept],
            places=None if self.places is None else self.places[kept],
            features=None,
        )


def best_first(scores: np.ndarray) -> np.ndarray:
    """Indices by falling score. Ties keep their order."""
    return (-scores).argsort(kind="stable")


def ranks_among(found: np.ndarray, scores: Any) -> np.ndarray:
    """`Channel.ranks`, given the ascending indices of those found and the score of every candidate."""
    ranks = np.zeros(len(scores), np.int64)
    ranks[found[best_first(scores[found])]] = np.arange(1, len(found) + 1)
    return ranks
