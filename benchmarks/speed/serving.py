"""The private memory of a process that serves queries."""

import sys

from .building import in_new_process, opened
from .engines import ENGINES, engines_for
from .workload import Workload


def run(workload):
    rows = []
    for engine in engines_for(workload):
        opened(engine, workload)
        rows.append({"engine": engine.name, "peak private MB": in_new_process(__name__, workload, engine.name)[1]})
    return rows


if __name__ == "__main__":
    corpus, queries, size, name = sys.argv[1:]
    workload = Workload(corpus, queries, int(size))
    engine = ENGINES[name](workload.folder(name))
    for query in zip(workload.queries[:1000], workload.query_vectors, strict=False):
        engine.hybrid(*query)
