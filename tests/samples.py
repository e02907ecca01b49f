"""Seeded corpora, and an embedder that counts its work."""

import zlib

import numpy as np

WORDS = [f"{a}{b}{c}" for a in ("ba", "ko", "mi", "ru", "ta") for b in "dlnrv" for c in ("ak", "op", "um", "iz")]
_ZIPF = 1 / np.arange(1, len(WORDS) + 1)


def sentence(random, least=3, most=20):
    return " ".join(random.choice(WORDS, random.integers(least, most), p=_ZIPF / _ZIPF.sum()))


def corpus(count, seed=0, dimensions=16, prefix="d"):
    random = np.random.default_rng(seed)
    return [
        {
            "id": f"{prefix}{number}",
            "text": sentence(random),
            "metadata": {"number": number, "group": f"g{number % 7}"},
            "vector": random.normal(size=dimensions) if dimensions else None,
        }
        for number in range(count)
    ]


def ids(hits):
    return [hit.id for hit in hits]


class WordEmbedder:
    """A text's vector is the sum of a fixed random vector for each word."""

    def __init__(self, seed=0):
        self.seed, self.embedded = seed, []

    def embed_documents(self, texts):
        self.embedded += texts
        return self.embed_queries(texts)

    def embed_queries(self, texts):
        rows = np.array([sum(map(self._word, ["", *text.lower().split()])) for text in texts], np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def _word(self, word):
        return np.random.default_rng([self.seed, zlib.crc32(word.encode())]).normal(size=24)
