"""Queries a second: from one thread and two, and in one call of `search_many`."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

from twinseek import Index

from ..sets import MINILM
from .engines import Twinseek
from .timing import seconds

_ROUNDS = 3


def with_model(workload):
    """The workload's index with MiniLM as its model, so that it takes queries as text."""
    index = Index(workload.folder("twinseek-minilm"), model=MINILM)
    if not len(index):
        index.add(Twinseek.documents(workload.batches()))
    return index


def _in_threads(threads, search, inputs):
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda share: [search(*each) for each in inputs[share::threads]], range(threads)))


def run(workload):
    index, rounds = with_model(workload), count()

    def given(text, vector):
        return index.search(text, vector=vector)

    def unseen():
        """The queries in a form that no cache has seen."""
        suffix = " " * next(rounds) + "."
        return [query + suffix for query in workload.queries]

    both = list(zip(workload.queries, workload.query_vectors, strict=True))
    ways = {
        "vector given, one thread": lambda: _in_threads(1, given, both),
        "vector given, two threads": lambda: _in_threads(2, given, both),
        "text in, one thread": lambda: _in_threads(1, index.search, list(zip(unseen()))),
        "text in, two threads": lambda: _in_threads(2, index.search, list(zip(unseen()))),
        "text in, search_many": lambda: index.search_many(unseen()),
    }
    times = [{name: seconds(way) for name, way in ways.items()} for _ in range(_ROUNDS)]
    return [{"way": name, "queries a second": len(both) / min(round[name] for round in times)} for name in ways]
