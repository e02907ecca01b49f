"""nDCG@10 of one index on each store. It is copied there from the embedded store, so nothing is embedded twice.

python -m benchmarks.stores DATA 'postgresql://localhost/db#{}' 'opensearch+http://localhost:9200/{}'
"""

import argparse
from statistics import mean
from urllib.parse import urlsplit
from uuid import uuid4

from twinseek import Index

from .cached import CachedEmbedder
from .sets import GRANITE, LabelledSet
from .speed.workload import Workload
from .tables import print_table


def speed_arguments(description):
    """The command line of a server store's speed benchmark, and the workload that it names."""
    parser = argparse.ArgumentParser(description=description)
    for name in ("corpus", "queries", "url"):
        parser.add_argument(name)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--queries", dest="count", type=int, default=500)
    parser.add_argument("--drop", action="store_true")
    arguments = parser.parse_args()
    return arguments, Workload(arguments.corpus, arguments.queries, arguments.size)


def ndcg(index, labelled):
    found = index.search_many(list(labelled.queries.values()), per_document=1)
    rankings = {query: [hit.id for hit in hits] for query, hits in zip(labelled.queries, found, strict=True)}
    return f"{mean(labelled.scores(rankings)):.4f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("templates", nargs="+", help="locations, with {} where an index's name goes")
    parser.add_argument("--sets", nargs="+", default=["scifact", "abt-buy", "stackfaq"])
    arguments = parser.parse_args()
    model, rows = CachedEmbedder(GRANITE), []
    for name in arguments.sets:
        labelled = LabelledSet(arguments.data, name)
        with labelled.index() as embedded:
            rows.append({"set": name, "embedded": ndcg(embedded, labelled)})
            for template in arguments.templates:
                embedded.copy(location := template.replace("{}", f"benchmark_{uuid4().hex[:12]}"))
                served = Index(location, model=model)
                try:
                    rows[-1][urlsplit(location).scheme] = ndcg(served, labelled)
                finally:
                    served.drop()
    print_table("nDCG@10, hybrid search with default settings", rows)


if __name__ == "__main__":
    main()
