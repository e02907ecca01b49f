"""Cross-validation: each query is scored under a choice that was made without it."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from .differences import difference

T = TypeVar("T")
FOLDS = 5


class Folds:
    """Lists with an entry for each fold have one more at the end, for the choice that is made with all the queries."""

    def __init__(self, texts: Sequence[str]) -> None:
        # Repeats of a query share a fold, so that none is tested on itself, and the order of the queries plays no part.
        words = np.array([" ".join(text.casefold().split()).strip(" ?!.") for text in texts], object)
        distinct, places = np.unique(words, return_inverse=True)
        self.of = (np.random.default_rng(0).permutation(len(distinct)) % FOLDS)[places]
        self.seen = [self.of != fold for fold in range(FOLDS + 1)]

    def choose(self, rivals: Sequence[Sequence[T]], table: np.ndarray) -> tuple[list[T], np.ndarray]:
        """Each fold's pick among its rivals, and each query's score under its fold's pick.

        `table` has a row for each query: its scores under the rivals of its fold.
        """
        picks = np.array([_pick(table[seen]) for seen in self.seen])
        return [own[pick] for own, pick in zip(rivals, picks, strict=True)], table[range(len(table)), picks[self.of]]


def _pick(table: np.ndarray) -> int:
    """The first rival, unless another is clearly better: among many, the best mean is mostly luck."""
    changes = [difference(column, table[:, 0]) for column in table.T] if len(table) else []
    return max((at for at, change in enumerate(changes) if change.is_gain), key=lambda at: changes[at].low, default=0)
