"""python -m benchmarks.ranking DATA: ranking quality through `Index.search`, with one setting for all sets."""

import argparse
from statistics import fmean
from tempfile import TemporaryDirectory

from twinseek import Index, Weighted

from .sets import ENGLISH, GRANITE, MINILM, LabelledSet
from .tables import print_table

SYSTEMS = {
    "sparse": {"mode": "sparse"},
    "dense": {"mode": "dense"},
    "rrf": {"fusion": "rrf"},
    "distribution": {"fusion": Weighted(scaling="distribution")},
    "default": {},
    "reranked": {"rerank": True},
    "reranker alone": {"rerank": True, "rerank_weight": 1},
}
KINDS = {"identifier": "walmart-amazon-sku", "paraphrase": "stackfaq"}
LANGUAGES = ("en", "de", "zh", "hi", "ar", "ru")


def measure(labelled, index, options, *measures):
    hits = index.search_many(list(labelled.queries.values()), per_document=1, **options)
    rankings = {query: [hit.id for hit in found] for query, found in zip(labelled.queries, hits, strict=True)}
    return [fmean(labelled.scores(rankings, name)) for name in measures or ["ndcg_cut.10"]]


def compare(data, model, names, systems, most):
    ndcg, recall = {system: {} for system in systems}, {system: {} for system in systems}
    for name in names:
        labelled = LabelledSet(data, name)
        if most:
            labelled.queries = dict(list(labelled.queries.items())[:: -(-len(labelled.queries) // most)])
        with labelled.index(model) as index:
            for system in systems:
                measured = measure(labelled, index, SYSTEMS[system], "ndcg_cut.10", "recall.10")
                ndcg[system][name], recall[system][name] = measured
    print_table(f"nDCG@10, {model}", [{"": s, **row, "mean": fmean(row.values())} for s, row in ndcg.items()])
    kinds = {kind: name for kind, name in KINDS.items() if name in names}
    print_table(
        "recall@10", [{"": s, **{kind: row[name] for kind, name in kinds.items()}} for s, row in recall.items()]
    )


def keywords_alone(data):
    row = {}
    for language in LANGUAGES:
        labelled = LabelledSet(data, f"xquad-{language}")
        with TemporaryDirectory() as folder, Index(folder, model=None, language=language) as index:
            index.add(labelled.documents())
            [row[language]] = measure(labelled, index, {})
    print_table("nDCG@10, XQuAD, keywords alone", [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--models", nargs="*", default=[GRANITE, MINILM])
    parser.add_argument("--sets", nargs="+", default=ENGLISH)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS)[:-2])
    parser.add_argument("--queries", type=int, help="take about this many of each set, evenly")
    parser.add_argument("--xquad", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    for model in arguments.models:
        compare(arguments.data, model, arguments.sets, arguments.systems, arguments.queries)
    if arguments.xquad:
        keywords_alone(arguments.data)
