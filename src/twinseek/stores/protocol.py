"""What a store does. Ranking, analysis and filter parsing happen above it, once for all stores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import orjson
from xxhash import xxh3_64_intdigest

from ..analysis.lexicon import Lexicon
from ..filters import Filter
from .records import Batch, DocumentRecord, StoredPassage

if TYPE_CHECKING:
    from ..analysis.occurrences import Occurrences

K1, B = 1.2, 0.75
SAMPLE = 512  # vectors that stand for the corpus: a spread from this many is within about 3%
COPYING = "copying"  # a setting that is true until `copy` has filled the index

Settings = dict[str, Any]  # JSON values
parse_settings = lru_cache(maxsize=32)(orjson.loads)  # for reading only: every snapshot shares the result


class Statistics(NamedTuple):
    """Of the passages that the index holds now, whatever the filter."""

    passages: int
    mean_length: float  # in tokens without the BESIDE flag
    frequencies: np.ndarray  # int64: how many passages hold each term


class Keywords(NamedTuple):
    """Each term that a passage holds adds `bonus + weight * tf / (tf + K1 * (1 - B + B * length / mean_length))`."""

    terms: np.ndarray  # int64, distinct, at most 1,000
    weights: np.ndarray  # float64, not negative
    bonuses: np.ndarray  # float64, not negative
    mean_length: float

    def shares(self, slots: np.ndarray, counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """What each posting adds, given its term's place in `terms`, its count, and its passage's length."""
        saturation = K1 * (1 - B) + K1 * B / self.mean_length * lengths
        return self.weights[slots] * counts / (counts + saturation) + self.bonuses[slots]


class Load:
    """What the commits of one long job share. It ends with a change that has none, on which deferred work is done."""

    def __init__(self) -> None:
        self.lexicon = cache(Lexicon)  # by language


@dataclass(frozen=True)
class Change:
    """One commit, applied in the order of these fields."""

    delete_ids: Sequence[str] = ()
    delete_where: Filter | None = None
    batches: Iterable[Batch] = ()  # read once; each document replaces any with its id, also from an earlier batch
    within: Filter | None = None  # deleting passes over documents outside it; replacing one raises OutOfScope
    # Gets the current settings while other writers are held off, and gives the new ones or raises to refuse the change.
    # It is called before anything is written.
    revise: Callable[[Settings], Settings] | None = None
    load: Load | None = None  # more changes follow, so a store may put off work such as building a graph

    def lexicon(self, language: str) -> Lexicon:
        """For this commit's passages. Within a load, no word is analysed twice."""
        return self.load.lexicon(language) if self.load else Lexicon(language)


def sample_key(id: str, position: int) -> int:
    """The passages with the lowest keys are the sample, so it depends on the contents alone. Fits an int64."""
    return xxh3_64_intdigest(id.encode(), position) >> 1


def order_of(keys: Sequence[Any]) -> np.ndarray:
    """The place of each key among the sorted keys."""
    places = np.empty(len(keys), np.int64)
    places[sorted(range(len(keys)), key=keys.__getitem__)] = np.arange(len(keys))
    return places


class Keyed(Protocol):
    def keys(self, rows: np.ndarray) -> list[tuple[str, int]]:
        """The document id and position of each row."""


class Snapshot(Keyed, Protocol):
    """The index at one moment, for one thread. A row is an int64 handle on a passage, good for this snapshot only."""

    @property
    def settings(self) -> Settings: ...

    def statistics(self, terms: np.ndarray) -> Statistics: ...

    def top(
        self, keywords: Keywords | None, vector: np.ndarray | None, n: int, where: Filter | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the best `n` passages that pass the filter, by keywords and by cosine to a unit float32 vector.

        Each array is in any order, and shorter than `n` only if no more match. Ties at the cut go by id and position.
        """

    def occurrences(self, rows: np.ndarray, terms: np.ndarray) -> "Occurrences":
        """`find_occurrences` in these rows, which ascend."""

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """The float16 vectors of these rows, which ascend."""

    def sample(self) -> np.ndarray:
        """The float16 vectors of the SAMPLE passages with the lowest `sample_key`, in that order."""

    def order(self, rows: np.ndarray) -> np.ndarray:
        """Values that sort as `keys(rows)` do, such as those of `order_of`. The rows ascend."""

    def passages(self, rows: np.ndarray) -> list[StoredPassage]: ...

    def rows(self, id: str, positions: range | None = None) -> np.ndarray:
        """The rows of a document's passages, or of those that it has among `positions`, in order."""

    def documents(self, ids: Sequence[str]) -> list[DocumentRecord]:
        """Those of the documents that exist, in any order."""

    def count(self, where: Filter | None = None) -> int:
        """How many documents pass the filter."""

    def scan(self, after: str | None = None) -> Iterator[Batch]:
        """Everything, or the documents whose ids come after `after`, in the order of their ids as UTF-8."""

    def stamps(self, source: str) -> dict[str, str]:
        """The stamp of each document that a synced folder owns."""

    def known_vectors(self, digests: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """The vectors of stored passages that have one of these digests."""


class Store(Protocol):
    """Made by `stores.locations.open_store`. Safe to share between threads, and to use after `fork`.

    A store analyses passages with `analyzer_for(settings["language"]).passage_tokens`, and metadata with `field_terms`.
    `settings["dimensions"]` is the length of its vectors: 0 if it has none, and None until the first passage.
    """

    location: str  # safe to show: it holds no secret
    scratch: Path  # a local folder for staging, made by whoever first needs it

    @property
    def folder(self) -> Path | None:
        """That holds the index; None on a server."""

    def snapshot(self) -> AbstractContextManager[Snapshot]: ...

    def write(self, change: Change) -> int:
        """Commit the change, visibly to the next snapshot, and say how many documents its deletions removed."""

    def check(self, repair: bool = False) -> list[str]:
        """Describe what is wrong. With `repair`, first rebuild whatever is derived."""

    def compact(self) -> None: ...

    def close(self) -> None: ...

    def drop(self) -> None:
        """Remove this index's own files or tables, and close."""
