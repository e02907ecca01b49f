"""What `Index.tune` gains, measured through `Index.search` on queries that it has not seen."""

import argparse
import math
from tempfile import TemporaryDirectory

import numpy as np

from twinseek import Index

from .cached import CachedEmbedder
from .sets import ENGLISH, GRANITE, LabelledSet
from .tables import print_table

FOLDS, FEW = 5, 50


class Study:
    """One set, with an index of its own to tune."""

    def __init__(self, labelled, index):
        self.labelled, self.index = labelled, index
        self.ids = np.array(list(labelled.queries), object)
        self.default = self.scores(self.ids)

    def scores(self, ids):
        found = self.index.search_many([self.labelled.queries[id] for id in ids], per_document=1)
        return np.array(self.labelled.scores({id: [h.id for h in hits] for id, hits in zip(ids, found, strict=True)}))

    def tuned_on(self, seen, **options):
        """The scores of the other queries after tuning on these, and whether anything was stored."""
        queries = {id: self.labelled.queries[id] for id in self.ids[seen]}
        stored = self.index.tune(
            queries, {id: self.labelled.qrels[id] for id in queries}, rerank=False, **options
        ).stored
        scores = self.scores(self.ids[~seen]) if stored else self.default[~seen]
        self.index.tune(reset=True)
        return scores, stored

    def cross_validated(self, **options):
        texts, places = np.unique(list(self.labelled.queries.values()), return_inverse=True)
        folds = (np.random.default_rng(1).permutation(len(texts)) % FOLDS)[places]  # repeats of a query share a fold
        scores, stored = np.empty(len(self.ids)), 0
        for fold in range(FOLDS):
            scores[folds == fold], kept = self.tuned_on(folds != fold, **options)
            stored += kept
        return scores.mean(), stored

    def with_few(self, draws):
        """Over draws of FEW labelled queries: the mean and the worst change on the others, and the share stored."""
        count, changes, stored = len(self.ids), [], 0
        draws = max(draws, math.ceil(count / (count - FEW)))  # so that each query of a small set goes unseen once
        order = np.random.default_rng(1).permutation(count)
        for draw in range(draws):
            seen = (order + draw * count // draws) % count < FEW
            scores, kept = self.tuned_on(seen)
            changes.append((scores - self.default[~seen]).mean())
            stored += kept
        return np.mean(changes), min(changes), stored / draws


def measure(study, arguments):
    row = {"default": study.default.mean()}
    if "all" in arguments.parts:
        row["tuned"], row[f"stored, of {FOLDS}"] = study.cross_validated()
    if "weights" in arguments.parts:
        row["tuned, remember=False"], _ = study.cross_validated(remember=False)
    if "few" in arguments.parts:
        row[f"change with {FEW}"], row["worst draw"], row["share stored"] = study.with_few(arguments.draws)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of labelled sets")
    parser.add_argument("--model", default=GRANITE)
    parser.add_argument("--sets", nargs="+", default=ENGLISH)
    parser.add_argument("--parts", nargs="+", choices=["all", "weights", "few"], default=["all", "weights", "few"])
    parser.add_argument("--draws", type=int, default=10, help=f"how often {FEW} labelled queries are drawn")
    arguments = parser.parse_args()
    rows = {}
    for name in arguments.sets:
        labelled = LabelledSet(arguments.data, name)
        with TemporaryDirectory() as folder, Index(folder, model=CachedEmbedder(arguments.model)) as index:
            index.add(labelled.documents())
            rows[name] = measure(Study(labelled, index), arguments)
    rows["mean"] = {column: np.mean([row[column] for row in rows.values()]) for column in rows[name]}
    cells = [
        {"set": name} | {c: f"{v:g}" if c.startswith("stored") else f"{v:.4f}" for c, v in row.items()}
        for name, row in rows.items()
    ]
    print_table(f"nDCG@10 with {arguments.model}", cells)


if __name__ == "__main__":
    main()
