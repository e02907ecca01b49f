"""Prometheus metrics. No label holds anything that a caller typed."""

import os
from collections import Counter as Tally
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..errors import StoreError
from ..index import Index
from ..retrieval.hits import Hits
from .failures import BUG, FAILURE

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # the variable that names where worker processes add up their counts
TOP_HITS = 10
_SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, index: Index) -> None:
        self._index, self._registry = index, CollectorRegistry()

        # Looking a series up by its labels costs more than adding to it, hence the caches.
        def counter(name: str, meaning: str, *labels: str) -> Any:
            return cache(Counter(f"twinseek_{name}", meaning, labels, registry=self._registry).labels)

        def timer(name: str, meaning: str, label: str) -> Any:
            histogram = Histogram(f"twinseek_{name}", meaning, [label], registry=self._registry, buckets=_SECONDS)
            return cache(histogram.labels)

        self._requests = counter("requests", "Requests answered.", "route", "status")
        self._errors = counter("errors", "Requests that failed.", "kind")
        self._results = counter("results", "Searches and contexts given.", "verb")
        self._empty = counter("empty_results", "Searches with no hit, and empty contexts.", "verb")
        self._top_hits = counter("top_hits", "The first ten hits of hybrid searches, by who found them.", "channel")
        self._request_seconds = timer("request_seconds", "Time from a request's start to its answer's end.", "route")
        self._stage_seconds = timer("stage_seconds", "Time in each stage of a search.", "stage")
        self.embedding_batch = Histogram(
            "twinseek_embedding_batch_size",
            "Queries in one call to the model.",
            registry=self._registry,
            buckets=(1, 2, 4, 8, 16, 32),
        ).observe
        for verb in ("search", "context"):  # a series that starts at 1 hides its first step from rate()
            self._results(verb), self._empty(verb)
        for channel in ("sparse", "dense", "both"):
            self._top_hits(channel)
        self._errors(BUG)

    def request(self, route: str, status: int, failure: str | None, seconds: float) -> None:
        self._requests(route, status).inc()
        self._request_seconds(route).observe(seconds)
        if failure:
            self._errors(failure).inc()

    def result(self, verb: str, empty: bool, seconds: Mapping[str, float]) -> None:
        self._results(verb).inc()
        if empty:
            self._empty(verb).inc()
        for stage, taken in seconds.items():
            self._stage_seconds(stage).observe(taken)

    def top_hits(self, hits: Hits) -> None:
        for channels, count in Tally([hit.channels for hit in hits[:TOP_HITS] if hit.channels]).items():
            self._top_hits("both" if len(channels) > 1 else channels[0]).inc(count)

    def text(self) -> bytes:
        counts = MultiProcessCollector(None) if SHARED_FOLDER in os.environ else self._registry
        return generate_latest(counts) + generate_latest(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """The index's size, which is read at each scrape. The counts still get out while the store is down."""
        try:
            with self._index.store.snapshot() as snapshot:
                documents, passages = snapshot.count(), snapshot.statistics(np.empty(0, np.int64)).passages
        except StoreError:
            documents = None
        yield GaugeMetricFamily("twinseek_store_up", "Whether the store answered.", documents is not None)
        if documents is not None:
            yield GaugeMetricFamily("twinseek_index_documents", "Documents in the index.", documents)
            yield GaugeMetricFamily("twinseek_index_passages", "Passages in the index.", passages)
        if (folder := self._index.store.folder) and folder.is_dir():
            yield GaugeMetricFamily("twinseek_index_bytes", "The size of the index's files.", sum(_sizes(folder)))


class Measured:
    """Counts and times every request."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        except Exception:
            scope[FAILURE] = BUG
            raise
        finally:
            route = getattr(scope.get("route"), "path_format", "other")
            self._metrics.request(route, status, scope.get(FAILURE), perf_counter() - start)


def _sizes(folder: Path) -> Iterator[int]:
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # merged away meanwhile
            yield path.stat().st_size
