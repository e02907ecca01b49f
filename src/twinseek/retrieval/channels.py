"""One channel of an index as a `Retriever` over documents, to be fused with others by `HybridRetriever`."""

from collections.abc import Sequence
from itertools import islice
from typing import ClassVar, Protocol

import numpy as np

from ..documents import as_ids
from ..errors import InvalidInput
from ..filters import Where
from ..vectors import cosines
from .options import Options, check_count
from .passages import dense_spread
from .protocol import Scored, Spread
from .search import Search
from .searcher import Searcher


class _Searchable(Protocol):
    searcher: Searcher


class _ChannelRetriever:
    """A document scores what its best passage does. One that the index lacks scores the corpus mean."""

    mode: ClassVar[str]

    def __init__(self, index: _Searchable) -> None:
        if not hasattr(index, "searcher"):
            raise InvalidInput(f"{type(self).__name__} takes an open Index, not {index!r:.60}")
        self._searcher = index.searcher

    def search(self, query: str, k: int = 10, where: Where | None = None) -> list[Scored]:
        check_count("k", k, 0)
        with self._searcher.open(query, Options(mode=self.mode, where=where, per_document=1)) as search:
            top = list(islice(search.ranking(), k))
            keys = search.snapshot.keys(np.array([ranked.row for ranked in top])) if top else []
            return [Scored(id, ranked.score) for (id, _), ranked in zip(keys, top, strict=True)]

    def score(self, query: str, ids: Sequence[str]) -> list[float]:
        ids = as_ids(ids)
        with self._searcher.open(query, Options(mode=self.mode)) as search:
            snapshot, mean = search.snapshot, self._spread(search).mean
            visible = {document.id for document in snapshot.documents(ids) if document.passes(search.where)}
            owners = {row: id for id in visible for row in snapshot.rows(id).tolist()}
            rows = sorted(owners)
            scores = self._scores(search, np.array(rows)).tolist() if rows else []
            best = {owners[row]: score for score, row in sorted(zip(scores, rows, strict=True))}
            return [best.get(id, mean) for id in ids]

    def spread(self, query: str) -> Spread:
        with self._searcher.open(query, Options(mode=self.mode)) as search:
            return self._spread(search)

    def _scores(self, search: Search, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _spread(self, search: Search) -> Spread:
        raise NotImplementedError


class SparseRetriever(_ChannelRetriever):
    """The keyword channel of an `Index`."""

    mode = "sparse"

    def _scores(self, search: Search, rows: np.ndarray) -> np.ndarray:
        return search.words.evidence(rows).scores

    def _spread(self, search: Search) -> Spread:
        return search.words.spread


class DenseRetriever(_ChannelRetriever):
    """The vector channel of an `Index`."""

    mode = "dense"

    def _scores(self, search: Search, rows: np.ndarray) -> np.ndarray:
        return np.zeros(len(rows)) if search.vector is None else cosines(search.snapshot.vectors(rows), search.vector)

    def _spread(self, search: Search) -> Spread:
        return Spread(0.0, 1.0) if search.vector is None else dense_spread(search.snapshot, search.vector)[0]
