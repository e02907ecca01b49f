"""What evaluating and tuning share: judged queries, checked against an index and embedded once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import median
from time import perf_counter
from typing import Any, TypeVar

from ..analysis.analyzer import analyzer_for
from ..errors import InvalidInput, ModelError
from ..filters import Where
from ..models import Reranker
from ..progress import Progress, silent
from ..retrieval.options import Options, check_count
from ..retrieval.reranking import choose_reranker
from ..retrieval.searcher import Searcher
from .choices import System
from .generation import generate_labels
from .labels import read_labels
from .matching import match_labels
from .metrics import METRICS, Measures, measure, metric_place
from .trial import NotAtHand, Trial

T = TypeVar("T")
_KEPT_TRIALS = 2000  # each takes about 150 KB; later queries are retrieved again for each pass
_TIMED_EMBEDDINGS = 15  # queries that are embedded one by one, as a search does it; the rest go in batches


class Experiment:
    """The keywords are the options that `Index.evaluate` and `Index.tune` share; see docs/evaluation.md."""

    def __init__(
        self,
        searcher: Searcher,
        queries: Any,
        qrels: Any,
        *,
        k: int = 10,
        metric: str = "ndcg",
        where: Where | None = None,
        rerank: bool | str | Reranker | None = True,
        generate: bool | int = False,
        llm: Any = None,
        progress: Progress = silent,
    ) -> None:
        check_count("k", k, 1)
        self.k, self.metric, self._place = k, metric, metric_place(metric)
        self._searcher, self._progress, self._options = searcher, progress, Options(where=where)
        if bool(generate) != (queries is None and qrels is None):
            raise InvalidInput("give either judged queries, or generate to make some from the documents")
        labels = generate_labels(searcher, where, generate, llm, progress) if generate else read_labels(queries, qrels)
        with searcher.store.snapshot() as snapshot:
            self.labels = match_labels(labels, snapshot, searcher.filter(where))
            self.tuned: dict[str, Any] = snapshot.settings.get("tuned") or {}
            self.analyzer = analyzer_for(snapshot.settings["language"])
            self.has_vectors = bool(snapshot.settings["dimensions"])
        self.queries = self.labels.queries
        self.reranker = None if rerank is None or rerank is False else _reranker(rerank)
        self._vectors, self._embedding = self._embed()
        self._kept: dict[int, Trial] = {}

    @property
    def title(self) -> str:
        """The metric as it is printed."""
        return f"{METRICS[self.metric]}@{self.k}"

    def each(self, work: Callable[[Trial], T], unit: str = "queries", depths: Sequence[int] = ()) -> Iterator[T]:
        """What the work gives for each query. With `depths`, later calls find those candidates at hand."""
        for number in range(len(self.queries)):
            try:
                yield work(self._kept[number]) if number in self._kept else self._afresh(number, work, depths)
            except NotAtHand:
                yield self._afresh(number, work, ())
            self._progress(unit, number + 1, len(self.queries))

    def measures(self, trial: Trial, ids: Sequence[str]) -> Measures:
        return measure(ids, trial.query.grades, self.k)

    def scores(self, trial: Trial, systems: Sequence[System]) -> list[float]:
        """The chosen metric for each system."""
        trial.gather({system.depth for system in systems})
        return [self.measures(trial, trial.rank(system).ids)[self._place] for system in systems]

    def _afresh(self, number: int, work: Callable[[Trial], T], depths: Sequence[int]) -> T:
        query, keep = self.queries[number], depths and number < _KEPT_TRIALS
        try:
            with self._searcher.open(query.text, replace(self._options, vector=self._vectors[number])) as search:
                trial = Trial(query, search, self.k, self.reranker, self._embedding)
                trial.gather(depths if keep else ())
                result = work(trial)
                if keep:
                    trial.detach()
                    self._kept[number] = trial
                return result
        except InvalidInput as error:
            raise type(error)(f"query {query.id!r:.60}: {error}") from None

    def _embed(self) -> tuple[list[Any], float]:
        """Each query's vector, and the usual time to make one."""
        texts = list(dict.fromkeys(query.text for query in self.queries if query.vector is None))
        if texts and self.has_vectors and not self._searcher.model:
            raise InvalidInput(f"this index has vectors but no model; give {texts[0]!r:.60} and each query a 'vector'")
        made: dict[str, Any] = {}
        seconds = []
        for batch in [*([text] for text in texts[:_TIMED_EMBEDDINGS]), texts[_TIMED_EMBEDDINGS:]]:
            start = perf_counter()
            for text, options in self._searcher.embedded(batch, self._options):
                made[text] = options.vector
                self._progress("queries embedded", len(made), len(texts))
            seconds += [perf_counter() - start] * (len(batch) == 1)
        vectors = [made[query.text] if query.vector is None else query.vector for query in self.queries]
        return vectors, median(seconds[1:] or seconds or [0.0])  # the first also loads the model


def _reranker(rerank: bool | str | Reranker) -> Reranker:
    try:
        return choose_reranker(rerank)
    except ModelError as error:
        raise ModelError(f"{error}; to go on without a reranker, use --no-rerank or rerank=False") from None
