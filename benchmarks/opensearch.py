"""What a hybrid search on OpenSearch costs beyond its two raw queries.

    python -m benchmarks.opensearch CORPUS QUERIES URL [--size N] [--queries N] [--drop]

URL is a server, without a name. The index is built there once, and kept until --drop. The raw side is the same
keyword and vector query, made beforehand and sent in one request through the same client, for 100 bare hits each.
"""

from twinseek import Index
from twinseek.analysis.analyzer import analyzer_for
from twinseek.analysis.query import parse_query
from twinseek.retrieval.keywords import WeightedQuery
from twinseek.retrieval.options import DEPTH
from twinseek.stores.opensearch.dense import exact_query, graph_query
from twinseek.stores.opensearch.filtering import translate
from twinseek.stores.opensearch.searching import search_many
from twinseek.stores.opensearch.sparse import keyword_query
from twinseek.stores.opensearch.state import read_state

from .speed.engines import Twinseek
from .speed.timing import latencies, seconds
from .stores import speed_arguments
from .tables import print_table


def build(index, workload):
    taken = seconds(lambda: (index.add(Twinseek.documents(workload.batches())), index.compact()))
    cluster = index.store.cluster
    cluster.request("POST", f"{cluster.path}/_flush")
    size = cluster.request("GET", f"{cluster.path}/_stats/store")["_all"]["primaries"]["store"]["size_in_bytes"]
    print_table(f"{workload.size:,} passages", [{"build s": taken, "bytes a passage": size / workload.size}])


def raw_bodies(location, inputs):
    """From an index of its own, so that the one that is timed has not met these words."""
    with Index(location) as index, index.store.snapshot() as snapshot:
        everything, knn = translate(None), read_state(index.store.cluster).state.knn
        for text, vector in inputs:
            queries = [graph_query(vector, DEPTH, everything) if knn else exact_query(vector, everything)]
            if keywords := WeightedQuery(parse_query(text, analyzer_for("en")), snapshot).keywords():
                queries.append(keyword_query(keywords, snapshot.statistics(keywords.terms), everything))
            yield [{"query": query, "size": DEPTH, "track_total_hits": False} for query in queries]


def measure(location, index, workload, count):
    inputs = list(zip(workload.queries, workload.query_vectors, strict=True))[:count]
    bodies = list(raw_bodies(location, inputs))
    cluster = index.store.cluster
    cluster.request("POST", f"{cluster.path}/_cache/clear")
    calls = {
        "twinseek": lambda text, vector, _: index.search(text, vector=vector),
        "two raw queries": lambda *given: search_many(cluster, given[-1]),
    }
    times = latencies(calls, [(*given, raw) for given, raw in zip(inputs, bodies, strict=True)])
    raw = times["two raw queries"]["median ms"]
    rows = [{"": name} | own | {"added": f"{own['median ms'] / raw - 1:.0%}"} for name, own in times.items()]
    print_table("Hybrid search, top 10, with the query's vector given", rows)


def main():
    arguments, workload = speed_arguments(__doc__)
    location = f"{arguments.url}/speed{workload.size}"
    with Index(location, model=None) as index:
        if arguments.drop:
            return index.drop()
        if not len(index):
            build(index, workload)
        if arguments.count:
            measure(location, index, workload, arguments.count)


if __name__ == "__main__":
    main()
