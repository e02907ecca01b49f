"""The passages, vectors and queries that every engine gets."""

from functools import cached_property
from itertools import islice

import numpy as np

from ..cached import CACHE, CachedEmbedder
from ..sets import MINILM, json_lines

REAL = 100_000  # passages with vectors of their own
BUCKETS = 10_000  # a passage's one metadata field is its number modulo this
_BATCH = 1000


class Workload:
    def __init__(self, corpus, queries, size, skip=0):
        self.corpus, self.size, self.arguments = corpus, size, [corpus, queries, size]
        self.queries = [query["text"] for query in json_lines(queries)][skip:]

    def folder(self, name):
        """Where an engine's index of this size is kept between runs."""
        return CACHE / "speed" / f"{name}-{self.size}"

    def texts(self, count=None):
        return (row["text"] for row in islice(json_lines(self.corpus), count or self.size))

    def batches(self):
        """The number of a batch's first passage, its texts, and its vectors."""
        texts = self.texts()
        for start in range(0, self.size, _BATCH):
            yield start, list(islice(texts, _BATCH)), np.asarray(self.vectors[start : start + _BATCH])

    @cached_property
    def query_vectors(self):
        return CachedEmbedder(MINILM).embed_queries(self.queries)

    @cached_property
    def vectors(self):
        """MiniLM's. Past `REAL`, a stand-in: the sum of two real vectors drawn at random, which suits timing only."""
        path = self.folder("vectors").with_suffix(".npy")
        if not path.exists():
            real = CachedEmbedder(MINILM).embed_documents(list(self.texts(min(self.size, REAL))))
            vectors, random = np.resize(real, (self.size, real.shape[1])), np.random.default_rng(0)
            for start in range(REAL, self.size, _BATCH):
                rows = vectors[start : start + _BATCH]
                rows[:] = real[random.integers(REAL, size=(2, len(rows)))].sum(axis=0)
                rows /= np.linalg.norm(rows, axis=1, keepdims=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, vectors)
        return np.load(path, mmap_mode="r")

    def recall(self, found, below=None):
        """The share of the true ten nearest among the ids found for the first queries. A tie for tenth counts."""
        scores = self.query_vectors[: len(found)] @ self.vectors.T
        if below:
            scores[:, np.arange(self.size) % BUCKETS >= below] = -1
        hits = [row[list(map(int, ids))] >= np.sort(row)[-10] - 1e-6 for row, ids in zip(scores, found, strict=True)]
        return sum(map(np.count_nonzero, hits)) / (10 * len(found))
