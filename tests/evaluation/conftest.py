"""Small worlds in which it is known what helps. Vectors are the caller's own, so no model runs."""

import zlib

import numpy as np
import pytest

from tests.samples import corpus


class World:
    """Documents, and queries that each lead to one of them: by its words, by its vector, or by both."""

    def __init__(self):
        self.documents = corpus(300)
        self._random = np.random.default_rng(1)

    def labels(self, count, words=True, vector=True):
        """A query's words or vector that do not lead to its document lead to another."""
        labels = {}
        while len(labels) < count:
            own, other = self._random.choice(self.documents, 2, replace=False)
            text = " ".join((own if words else other)["text"].split()[:6])
            near = (own if vector else other)["vector"] + 0.7 * self._random.normal(size=16)
            labels[text] = {"query": text, "relevant": [own["id"]], "vector": near.tolist()}
        return list(labels.values())


class Oracle:
    """A reranker that knows the answers, or with `sign=-1` buries them."""

    def __init__(self, world, labels, sign=1):
        texts = {document["id"]: document["text"] for document in world.documents}
        self.answers = {label["query"]: texts[label["relevant"][0]] for label in labels}
        self.sign, self.read = sign, []

    def score(self, query, texts):
        self.read += [(query, text) for text in texts]
        return [self.sign * (text == self.answers.get(query)) + zlib.crc32(text.encode()) / 2**36 for text in texts]


@pytest.fixture
def world():
    return World()


@pytest.fixture
def index(new_index, world):
    return new_index(world.documents)


@pytest.fixture
def oracle(world):
    return lambda labels, sign=1: Oracle(world, labels, sign)
