"""One query, retrieved once and then ranked under any number of systems, just as a search would rank it."""

from dataclasses import replace
from itertools import chain, islice
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..models import Reranker
from ..retrieval.candidates import DENSE, SPARSE, Candidates
from ..retrieval.fusion import Fusion
from ..retrieval.hybrid import HybridRetriever
from ..retrieval.options import RERANK_DEPTH
from ..retrieval.passages import PassageRetriever
from ..retrieval.reranking import judge
from ..retrieval.search import Ranked, Search, blended
from ..stores.protocol import Snapshot
from .choices import System
from .labels import JudgedQuery


class Ranking(NamedTuple):
    ids: list[str]
    seconds: float  # of the stages that this system needs, shared or not


class Trial:
    """Good for as long as its search, which keeps one passage of each document, is open."""

    def __init__(self, query: JudgedQuery, search: Search, k: int, reranker: Reranker | None, embedding: float) -> None:
        self.query, self._search, self._k, self._reranker, self._embedding = query, search, k, reranker, embedding
        self._snapshot = search.snapshot = _Shared(search.snapshot)
        self._gathered: dict[int, tuple[Candidates, dict[str, float]]] = {}
        self._judged: dict[int, float] = {}
        self._reranking = 0.0  # seconds

    def candidates(self, depth: int) -> Candidates:
        if depth not in self._gathered:
            search, start = self._search, perf_counter()
            retriever = PassageRetriever(search.snapshot, search.retriever.fusion, depth)
            found = retriever.gather(search.query, depth, search.where)
            self._gathered[depth] = found, self._snapshot.seconds | {"all": perf_counter() - start}
        return self._gathered[depth][0]

    def ids(self, rows: Any) -> list[str]:
        return [id for id, _ in self._snapshot.keys(np.asarray(rows))]

    def rank(self, system: System) -> Ranking:
        """The first `k` documents."""
        self.candidates(system.depth)
        search, fusion, start = self._search, system.fusion, perf_counter()
        if system.precedents:
            fusion = system.precedents.added_to(fusion, search.text, search.snapshot)
        ranking = search.fused(_Replay(self, system, fusion).blocks(search.query, None))
        top = list(islice(ranking, self._k if system.rerank_weight is None else RERANK_DEPTH))
        seconds = perf_counter() - start + self._shared_seconds(system)
        if system.rerank_weight is not None and top:
            top = list(islice(chain(blended(top, self._scores(top), system.rerank_weight), ranking), self._k))
            seconds += self._reranking
        return Ranking(self.ids([ranked.row for ranked in top]), seconds)

    def _shared_seconds(self, system: System) -> float:
        seconds = self._gathered[system.depth][1]
        unused = {SPARSE: seconds[DENSE] + self._embedding, DENSE: seconds[SPARSE], None: 0.0}[system.channel]
        return self._embedding + self._search.seconds["analyze"] + seconds["all"] - unused

    def _scores(self, top: list[Ranked]) -> np.ndarray:
        """The reranker's scores. It reads no passage twice."""
        if self._reranker and (rows := [ranked.row for ranked in top if ranked.row not in self._judged]):
            start = perf_counter()
            texts = [stored.passage().content for stored in self._search.snapshot.passages(np.array(rows))]
            self._judged.update(zip(rows, judge(self._reranker, self._search.text, texts), strict=True))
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
        return replace(own, complete=own.complete or (len(own) < depth and not query.words.query.required))


class _Shared:
    """A snapshot that many systems read: it times each channel apart, and looks up no passage's key twice."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._keys: dict[int, tuple[str, int]] = {}
        self.seconds: dict[str, float] = {}  # of the last call of `top`

    def __getattr__(self, name: str) -> Any:
        return getattr(self._snapshot, name)

    def top(self, keywords: Any, vector: Any, *limits: Any) -> tuple[np.ndarray, np.ndarray]:
        start = perf_counter()
        by_terms, _ = self._snapshot.top(keywords, None, *limits)
        middle = perf_counter()
        _, by_vector = self._snapshot.top(None, vector, *limits)
        self.seconds = {SPARSE: middle - start, DENSE: perf_counter() - middle}
        return by_terms, by_vector

    def keys(self, rows: np.ndarray) -> list[tuple[str, int]]:
        if new := list(set(rows.tolist()) - self._keys.keys()):
            self._keys.update(zip(new, self._snapshot.keys(np.array(new)), strict=True))
        return list(map(self._keys.__getitem__, rows.tolist()))
