"""The reading side of an index: from a query and options to an open `Search`."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from time import perf_counter

import numpy as np

from .. import filters, telemetry
from ..documents import unit_vectors
from ..errors import InvalidInput
from ..filters import Filter, Where
from ..models.binding import BoundModel
from ..models.protocols import clean_texts
from ..stores.protocol import Store
from ..threads import cores, in_threads
from .hits import Hits
from .options import Options, check_page, check_query
from .search import Search

_QUERIES_AT_ONCE, _SHARE = 256, 64
_SEARCH_THREADS = 4  # more would only wait for the GIL


class Searcher:
    def __init__(self, store: Store, model: BoundModel, scope: Filter | None) -> None:
        self.store, self.model, self.scope = store, model, scope

    def filter(self, where: Where | None) -> Filter | None:
        """What a document must pass: the scope, and `where`."""
        return filters.all_of(self.scope, filters.parse(where))

    def search(self, query: str, k: int, offset: int, options: Options) -> Hits:
        check_page(k, offset)
        with self.open(query, options) as search:
            return search.hits(list(islice(search.ranking(), offset, offset + k)))

    def search_many(self, queries: Sequence[str], k: int, offset: int, options: Options) -> list[Hits]:
        """Each thread embeds a batch and searches for it, so one's Python runs beside another's kernels."""
        pairs = _paired(queries, options)
        threads = 1 if options.rerank else min(cores(), _SEARCH_THREADS)  # a reranker uses the cores by itself
        size, embedding = min(-(-len(pairs) // threads) or 1, _SHARE), threading.Lock()

        def search_all(start: int) -> list[Hits]:
            with embedding:  # an embedder need not be safe for threads
                share = self._with_vectors(pairs[start : start + size])
            return [self.search(query, k, offset, each) for query, each in share]

        return list(chain.from_iterable(in_threads(search_all, range(0, len(pairs), size), threads)))

    def embedded(self, queries: Sequence[str], options: Options) -> Iterator[tuple[str, Options]]:
        """Each query with options that hold its vector, embedded in batches. `options.vector` has a row for each."""
        pairs = _paired(queries, options)
        for start in range(0, len(pairs), _QUERIES_AT_ONCE):
            yield from self._with_vectors(pairs[start : start + _QUERIES_AT_ONCE])

    @contextmanager
    def open(self, query: str, options: Options) -> Iterator[Search]:
        """A search on a snapshot that stays open for the block."""
        check_query(query)
        if not query.isascii():
            [query] = clean_texts([query])
        where = self.filter(options.where)
        with telemetry.searching(query, mode=options.mode, filtered=options.where is not None) as operation:
            start, vector = perf_counter(), None
            if self._needs_embedding(query, options):
                [vector] = self.model.embed_queries([query])
            elif options.vector is not None and options.mode != "sparse":
                [vector] = unit_vectors([options.vector], np.float32, "the query's vector")
            embedding = perf_counter() - start
            with self.store.snapshot() as snapshot:
                vector = _fitting(vector, snapshot.settings["dimensions"], query, options)
                search = Search(snapshot, query, vector, where, options)
                search.seconds["embed"] = embedding
                yield search
            operation.note(search.seconds)

    def _with_vectors(self, pairs: list[tuple[str, Options]]) -> list[tuple[str, Options]]:
        texts = [query for query, options in pairs if self._needs_embedding(query, options)]
        made = dict(zip(texts, self.model.embed_queries(texts), strict=True)) if texts else {}
        return [(query, replace(options, vector=made[query]) if query in made else options) for query, options in pairs]

    def _needs_embedding(self, query: str, options: Options) -> bool:
        return options.vector is None and options.mode != "sparse" and bool(self.model) and _has_words(query)


def _paired(queries: Sequence[str], options: Options) -> list[tuple[str, Options]]:
    if isinstance(queries, str):
        raise InvalidInput("search_many takes a list of queries, not one bare query; write [query]")
    queries = list(queries)
    for query in queries:
        check_query(query)
    if options.vector is None:
        return [(query, options) for query in queries]
    vectors = list(options.vector)  # type: ignore[arg-type]
    if len(vectors) != len(queries):
        raise InvalidInput(f"there are {len(queries)} queries and {len(vectors)} vectors; give one for each")
    return [(query, replace(options, vector=vector)) for query, vector in zip(queries, vectors, strict=True)]


def _has_words(query: str) -> bool:
    return any(map(str.isalnum, query))


def _fitting(vector: np.ndarray | None, dimensions: int | None, query: str, options: Options) -> np.ndarray | None:
    """The vector to search by, once it is known what the index holds."""
    if dimensions is None or options.mode == "sparse":
        return None
    if dimensions == 0:
        if options.mode == "dense":
            raise InvalidInput("this index has no vectors; use sparse or hybrid mode, or copy it with a model")
        return None
    if vector is None:
        if _has_words(query):
            raise InvalidInput('this index has vectors but no model; give vector=, or use mode="sparse"')
    elif len(vector) != dimensions:
        raise InvalidInput(f"the query's vector has {len(vector)} numbers, and those of the index have {dimensions}")
    return vector
