"""Which passage size serves best: `python -m benchmarks.passage_size DATA`.

Long documents are made by joining a set's paragraphs in their order. The measure is how much of the judged paragraphs'
text the first hits bring within a budget of tokens, so that long passages gain nothing from their length alone.
Sets of abstracts stay as they are, and are measured by nDCG@10.
"""

import argparse
from collections import defaultdict
from statistics import mean
from tempfile import TemporaryDirectory

from twinseek import Index

from .cached import CachedEmbedder
from .sets import GRANITE, LabelledSet, json_lines
from .tables import print_table

SIZES, BUDGETS = (128, 256, 512), (500, 1500)
JOINED = {"xquad-en": lambda row: row["_id"].partition("p")[0], "obliqa": lambda row: str(row["metadata"]["document"])}
_CHARACTERS, _QUERIES = 1_500_000, 600  # of each joined set


def joined(labelled):
    """The long documents, and where each paragraph lies in them."""
    texts, spans, size = defaultdict(str), {}, 0
    for row in json_lines(labelled.folder / "corpus.jsonl"):
        id = JOINED[labelled.name](row)
        spans[row["_id"]] = id, len(texts[id]), len(texts[id]) + len(row["text"])
        texts[id] += row["text"] + "\n\n"
        if (size := size + len(row["text"])) > _CHARACTERS:
            break
    return texts, spans


def evidence_found(labelled, index, model):
    texts, spans = joined(labelled)
    index.add({"id": id, "text": text} for id, text in texts.items())
    queries = [query for query, judged in labelled.qrels.items() if judged.keys() <= spans.keys()]
    queries = queries[:: -(-len(queries) // _QUERIES)]
    shares = defaultdict(list)
    for query, hits in zip(queries, index.search_many([labelled.queries[q] for q in queries], k=60), strict=True):
        wanted = [spans[id] for id in labelled.qrels[query]]
        costs = model.count_tokens([hit.text for hit in hits])
        for budget in BUDGETS:
            found, left = 0, budget
            for hit, cost in zip(hits, costs, strict=True):
                start = texts[hit.id].find(hit.text)
                end = start + len(hit.text) * max(0, min(left, cost)) / cost  # the last hit is cut off
                found += sum(max(0, min(end, z) - max(start, a)) for id, a, z in wanted if id == hit.id)
                left -= cost
            shares[f"{labelled.name}, {budget} tokens"].append(found / max(1, sum(z - a for _, a, z in wanted)))
    return {name: mean(values) for name, values in shares.items()}


def ndcg(labelled, index, model):
    index.add(labelled.documents())
    found = index.search_many(list(labelled.queries.values()), k=10, per_document=1)
    rankings = {query: [hit.id for hit in hits] for query, hits in zip(labelled.queries, found, strict=True)}
    return {f"{labelled.name}, nDCG@10": mean(labelled.scores(rankings))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("sets", nargs="*", default=[*JOINED, "cranfield", "scifact"])
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    options = parser.parse_args()
    model, rows = CachedEmbedder(GRANITE), {size: {"passage size": str(size)} for size in options.sizes}
    for name in options.sets:
        for size in options.sizes:
            with TemporaryDirectory() as folder, Index(folder, model=model, passage_size=size) as index:
                rows[size] |= (evidence_found if name in JOINED else ndcg)(
                    LabelledSet(options.data, name), index, model
                )
        print_table("Default search by passage size", list(rows.values()))


if __name__ == "__main__":
    main()
