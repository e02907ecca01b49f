"""Labelled sets in BEIR's layout, and their indexes, which are kept between runs."""

import csv
from collections import defaultdict
from pathlib import Path

import orjson
import pytrec_eval

from twinseek import Index
from twinseek.models import DEFAULT_EMBEDDER as GRANITE

from .cached import CACHE, CachedEmbedder

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH = ("scifact", "nfcorpus", "cranfield", "cacm", "stackfaq", "abt-buy", "walmart-amazon-sku", "obliqa")


def json_lines(path):
    with Path(path).open("rb") as lines:
        yield from map(orjson.loads, lines)


class LabelledSet:
    def __init__(self, data, name, split="test"):
        self.name, self.folder = name, Path(data) / name
        self.qrels = defaultdict(dict)
        with (self.folder / "qrels" / f"{split}.tsv").open() as file:
            for query, document, grade in list(csv.reader(file, delimiter="\t"))[1:]:
                self.qrels[query][document] = int(grade)
        self.queries = {
            q["_id"]: q["text"] for q in json_lines(self.folder / "queries.jsonl") if q["_id"] in self.qrels
        }

    def documents(self):
        for row in json_lines(self.folder / "corpus.jsonl"):
            yield {"id": row["_id"], "title": row.get("title"), "text": row["text"]}

    def index(self, model=GRANITE):
        """The set's index under default settings. Others share it, so take a backup before changing it."""
        index = Index(CACHE / "indexes" / model.replace("/", "--") / self.name, model=CachedEmbedder(model))
        if not len(index):
            index.add(self.documents())
        return index

    def scores(self, rankings, measure="ndcg_cut.10"):
        """pytrec_eval's measure for each query, given its ranked ids."""
        run = {query: {id: -float(rank) for rank, id in enumerate(ids)} for query, ids in rankings.items()}
        found = pytrec_eval.RelevanceEvaluator(self.qrels, {measure}).evaluate(run)
        return [found.get(query, {}).get(measure.replace(".", "_"), 0.0) for query in rankings]
