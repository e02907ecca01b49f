"""Adding single documents to a large index, and what 1,000 such adds do to its searches."""

from itertools import cycle
from tempfile import TemporaryDirectory

import numpy as np

from .building import opened
from .engines import Twinseek
from .timing import latencies, seconds

_ADDS = 1000


def run(workload):
    before = opened(Twinseek, workload)
    queries = list(zip(workload.queries, workload.query_vectors, strict=True))
    [(_, texts, vectors)] = [next(workload.batches())]
    with TemporaryDirectory() as folder:
        before.index.backup(folder)
        after, times = Twinseek(folder), []
        for document, query in zip(
            Twinseek.documents([(workload.size, texts[:_ADDS], vectors[:_ADDS])]), cycle(queries)
        ):

            def add_then_search(document=document, query=query):
                after.index.add([document])
                after.hybrid(*query)

            times.append(seconds(add_then_search) * 1e3)
        searches = latencies({"search before": before.hybrid, f"search after {_ADDS:,} adds": after.hybrid}, queries)
        after.index.close()
    adding = {"median ms": np.median(times), "p99 ms": np.percentile(times, 99)}
    return [{"work": work, **row} for work, row in {"add one, then search": adding, **searches}.items()]
