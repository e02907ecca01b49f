"""Random histories of add, replace, delete, merge and reopen agree with a plain in-memory model, scores included."""

from itertools import pairwise
from math import log

import numpy as np
import pytest

from tests.samples import corpus, ids
from twinseek import Index
from twinseek.retrieval.keywords import PAIR_BOOST


def keyword_scores(documents, query):
    """BM25 of the words, and of neighbouring pairs of them."""
    texts = {id: document["text"].split() for id, document in documents.items()}
    mean = np.mean(list(map(len, texts.values())))
    holders = {word: sum(word in text for text in texts.values()) for word in query}
    idf = {word: count and log(1 + (len(texts) - count + 0.5) / (count + 0.5)) for word, count in holders.items()}
    scores = {}
    for id, text in texts.items():
        counts = [(idf[word], text.count(word)) for word in query]
        for pair in pairwise(query):
            weight = PAIR_BOOST * min(idf[pair[0]] + idf[pair[1]], log(1 + len(texts)))
            counts.append((weight, list(pairwise(text)).count(pair)))
        scores[id] = sum(weight * n / (n + 1.2 * (0.25 + 0.75 * len(text) / mean)) for weight, n in counts)
    return {id: score for id, score in scores.items() if score}


def dense_scores(documents, vector):
    return {
        id: d["vector"] @ vector / np.linalg.norm(d["vector"]) / np.linalg.norm(vector) for id, d in documents.items()
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_random_history(every_store, location, new_index, seed):
    random, model, index = np.random.default_rng(seed), {}, Index(location, model=None)
    for step in range(30 if every_store == "embedded" else 10):
        match random.choice(["add", "add", "add", "delete", "filter", "compact", "reopen"]) if model else "add":
            case "add":
                documents = corpus(random.choice([1, 20, 150]), [seed, step])
                for document in documents:
                    document["id"] = f"d{random.integers(400)}"
                index.add(documents)
                model |= {document["id"]: document for document in documents}
            case "delete":
                doomed = {f"d{number}" for number in random.integers(400, size=random.choice([2, 80]))}
                assert index.delete(doomed) == len(doomed & model.keys())
                model = {id: document for id, document in model.items() if id not in doomed}
            case "filter":
                index.delete(where={"group": (group := f"g{random.integers(7)}")})
                model = {id: document for id, document in model.items() if document["metadata"]["group"] != group}
            case "compact":
                index.compact()
            case "reopen":
                index.close()
                index = Index(location)
        assert len(index) == len(model)
        if model:
            words = sorted({word for document in model.values() for word in document["text"].split()})
            query, vector = list(random.permutation(words)[:3]), random.normal(size=16)  # none is a misspelling
            found = {hit.id: hit.score for hit in index.search(" ".join(query), k=400, depth=400, mode="sparse")}
            assert found == pytest.approx(keyword_scores(model, query), rel=1e-5)
            found = {hit.id: hit.score for hit in index.search("", k=400, vector=vector, mode="dense")}
            assert found == pytest.approx(dense_scores(model, vector), abs=2e-3)

    edited, fresh = (i.search(" ".join(query), vector=vector) for i in (index, new_index(model.values())))
    assert ids(edited) == ids(fresh)
    assert [hit.score for hit in edited] == pytest.approx([hit.score for hit in fresh], rel=1e-4)
    index.close()
