"""One query, retrieved once and then ranked under any number of systems, just as a search would rank it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..models import Reranker
from ..retrieval.auto import condensed
from ..retrieval.candidates import DENSE, SPARSE, Candidates
from ..retrieval.fusion import Fusion
from ..retrieval.hybrid import HybridRetriever
from ..retrieval.options import RERANK_DEPTH
from ..retrieval.passages import PassageRetriever
from ..retrieval.reranking import judge
from ..retrieval.search import Ranked, Search, blended, fused
from ..stores.cutting import best_by_terms, best_by_vector
from ..stores.protocol import Keywords, Snapshot
from .choices import System
from .labels import JudgedQuery


class Ranking(NamedTuple):
    ids: list[str]
    seconds: float  # of the stages that this system needs, shared or not


class NotAtHand(Exception):
    """A detached trial was asked for something that it has not read."""


class Trial:
    """Good for as long as its search is open or, once detached, for the depths that it has at hand."""

    def __init__(self, query: JudgedQuery, search: Search, k: int, reranker: Reranker | None, embedding: float) -> None:
        self.query, self._k, self._reranker, self._embedding = query, k, reranker, embedding
        self._open: tuple[Search, _Deepest] | None = search, _Deepest(search.snapshot)
        self._text, self.is_quoted = search.text, bool(search.words.query.required)
        self._analyzing = search.seconds["analyze"]
        self._gathered: dict[int, tuple[Candidates, dict[str, float]]] = {}
        self._keys: dict[int, tuple[str, int]] = {}
        self._judged: dict[int, float] = {}
        self._reranking = 0.0  # seconds

    def candidates(self, depth: int) -> Candidates:
        if depth not in self._gathered:
            (search, snapshot), start = self._opened(), perf_counter()
            retriever = PassageRetriever(snapshot, search.retriever.fusion, depth)
            found = retriever.gather(search.query, depth, search.where)
            self._gathered[depth] = found, snapshot.seconds | {"all": perf_counter() - start}
        return self._gathered[depth][0]

    def gather(self, depths: Iterable[int]) -> None:
        """Retrieve once for all of these depths."""
        for depth in sorted(depths, reverse=True):
            self.candidates(depth)

    def detach(self) -> None:
        """Let go of the search, and keep what ranking needs of all that was gathered."""
        for depth, (candidates, seconds) in self._gathered.items():
            self.keys(candidates.keys)
            self._gathered[depth] = condensed(candidates), seconds
        self._open = None

    def keys(self, rows: np.ndarray) -> list[tuple[str, int]]:
        """No row is looked up twice."""
        if new := [row for row in rows.tolist() if row not in self._keys]:
            self._keys.update(zip(new, self._opened()[1].keys(np.array(new)), strict=True))
        return list(map(self._keys.__getitem__, rows.tolist()))

    def ids(self, rows: Any) -> list[str]:
        return [id for id, _ in self.keys(np.asarray(rows))]

    def rank(self, system: System) -> Ranking:
        """The first `k` documents."""
        self.candidates(system.depth)
        fusion, start = system.fusion, perf_counter()
        if system.precedents:
            fusion = system.precedents.added_to(fusion, self._text, self)
        ranking = fused(_Replay(self, system, fusion).blocks(None, None), 1, self)
        top = list(islice(ranking, self._k if system.rerank_weight is None else RERANK_DEPTH))
        seconds = perf_counter() - start + self._shared_seconds(system)
        if system.rerank_weight is not None and top:
            top = list(islice(chain(blended(top, self._scores(top), system.rerank_weight), ranking), self._k))
            seconds += self._reranking
        return Ranking(self.ids([ranked.row for ranked in top]), seconds)

    def _opened(self) -> tuple[Search, "_Deepest"]:
        if self._open is None:
            raise NotAtHand
        return self._open

    def _shared_seconds(self, system: System) -> float:
        seconds = self._gathered[system.depth][1]
        unused = {SPARSE: seconds[DENSE] + self._embedding, DENSE: seconds[SPARSE], None: 0.0}[system.channel]
        return self._embedding + self._analyzing + seconds["all"] - unused

    def _scores(self, top: list[Ranked]) -> np.ndarray:
        """The reranker's scores. It reads no passage twice."""
        if self._reranker and (rows := [ranked.row for ranked in top if ranked.row not in self._judged]):
            start = perf_counter()
            texts = [stored.passage().content for stored in self._opened()[1].passages(np.array(rows))]
            self._judged.update(zip(rows, judge(self._reranker, self._text, texts), strict=True))
            self._reranking += perf_counter() - start
        return np.array([self._judged[ranked.row] for ranked in top])


class _Replay(HybridRetriever):
    """Takes its candidates from a trial, and not from the store."""

    def __init__(self, trial: Trial, system: System, fusion: Fusion) -> None:
        self._trial, self._channel, self.fusion, self.depth = trial, system.channel, fusion, system.depth

    def gather(self, query: Any, depth: int, where: Any) -> Candidates:
        candidates = self._trial.candidates(depth)
        if self._channel is None:
            return candidates
        own = candidates.within(depth, [self._channel])
        # A phrase thins the candidates out after they are found, so that few of them is no sign of the end.
        return replace(own, complete=own.complete or (len(own) < depth and not self._trial.is_quoted))


class _Deepest:
    """A snapshot for one query: it times each channel apart, and cuts a shallower search from a deeper one."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._depth = snapshot, 0
        self.seconds: dict[str, float] = {}  # of the last call of `top`

    def __getattr__(self, name: str) -> Any:
        return getattr(self._snapshot, name)

    def top(self, keywords: Keywords | None, vector: Any, n: int, where: Any) -> tuple[np.ndarray, np.ndarray]:
        snapshot, start = self._snapshot, perf_counter()
        if n > self._depth:
            self._by_terms, _ = snapshot.top(keywords, None, n, where)
        by_terms = best_by_terms(snapshot, self._by_terms, keywords, n) if keywords else self._by_terms
        middle = perf_counter()
        if n > self._depth:
            self._depth, (_, self._by_vector) = n, snapshot.top(None, vector, n, where)
        by_vector = best_by_vector(snapshot, self._by_vector, vector, n)
        self.seconds = {SPARSE: middle - start, DENSE: perf_counter() - middle}
        return by_terms, by_vector
