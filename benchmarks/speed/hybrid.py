"""Hybrid queries with the vector given, unfiltered and filtered, and the dense channel's recall."""

from .building import opened
from .engines import engines_for
from .timing import latencies
from .workload import BUCKETS

_RECALL_QUERIES = 100


def run(workload):
    engines = [opened(engine, workload) for engine in engines_for(workload)]
    queries = list(zip(workload.queries, workload.query_vectors, strict=True))
    rows = []
    for share in (1, 0.5, 0.02, 0.0001):
        below = None if share == 1 else round(share * BUCKETS)
        if workload.size * share < 10:
            continue
        times = latencies({engine.name: engine.hybrid for engine in engines}, [(*query, below) for query in queries])
        for engine in engines:
            found = [engine.dense(vector, below)[0] for vector in workload.query_vectors[:_RECALL_QUERIES]]
            recall = {"dense recall@10": workload.recall(found, below)}
            rows.append({"filter keeps": f"{share:.2%}", "engine": engine.name, **times[engine.name], **recall})
    return rows
