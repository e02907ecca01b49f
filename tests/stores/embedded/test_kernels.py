"""Each kernel against a plain NumPy twin, and BM25 against bm25s."""

import bm25s
import numpy as np
import pytest

from tests.samples import WORDS, corpus, sentence
from twinseek import filters
from twinseek.analysis.analyzer import hash_term
from twinseek.stores.embedded.quantised import quantise, shortlist
from twinseek.stores.embedded.selection import keep_best, key_score, sort_key
from twinseek.stores.protocol import Keywords
from twinseek.vectors import cosines, half_bits


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("dimensions", [1, 7, 384, 1000])
def test_cosines(dimensions):
    *rows, query = unit(np.random.default_rng(0).normal(size=(50, dimensions)) ** 5)  # with subnormal float16
    rows = np.array(rows, np.float16)
    assert cosines(rows, query) == pytest.approx(rows.astype(np.float32) @ query, abs=1e-6)


@pytest.mark.parametrize("n", [1, 10, 499, 500, 600])
def test_keeping_the_best_settles_ties_by_rank(n):
    random = np.random.default_rng(n)
    scores, ranks = random.integers(-5, 5, 500).astype(np.float32), random.permutation(500)
    keys, rows = np.array(list(map(sort_key, scores, ranks))), np.arange(500)
    assert list(map(key_score, keys)) == scores.tolist()
    assert set(rows[: keep_best(keys, rows, 500, n)]) == set(np.lexsort((ranks, -scores))[:n])


@pytest.mark.parametrize("dimensions", [3, 100, 384])
@pytest.mark.parametrize("shape", ["even", "narrow cone", "clusters"])
def test_the_shortlist_holds_the_nearest(dimensions, shape):
    random = np.random.default_rng(1)
    centres = {"even": np.zeros((1, dimensions)), "narrow cone": 5 * random.normal(size=(1, dimensions))}
    centres = centres.get(shape, 2 * random.normal(size=(30, dimensions)))
    points = unit(centres[random.integers(len(centres), size=10_030)] + random.normal(size=(10_030, dimensions)))
    stored, queries = points[:10_000].astype(np.float16), points[10_000:]
    bits, centre = half_bits(stored), stored.mean(axis=0, dtype=np.float32)
    codes, factors = quantise(bits, centre)
    for array in (codes, factors, centre):
        array.flags.writeable = False
    for allowed in (np.ones(10_000, bool), random.random(10_000) < 0.3):
        exact, found = np.where(allowed, queries @ stored.T.astype(np.float32), -2), 0
        for query, truth in zip(queries, exact, strict=True):
            rows, scores = shortlist(bits, codes, factors, centre, allowed, query, 100)
            assert len(set(rows)) == len(rows) >= 100
            assert scores == pytest.approx(truth[rows], abs=1e-5)
            found += np.isin(np.argsort(-truth)[:10], rows).sum()
        assert found / (10 * len(queries)) >= 0.99


def test_segments_searched_on_several_threads_give_the_same_hits(new_index, monkeypatch):
    monkeypatch.setattr("twinseek.stores.embedded.merging.SEGMENT_ROWS", 200)
    documents = corpus(900)
    for document in documents[::2]:  # ties across segments, between ids of which one starts another
        document |= {"id": "\0" * (document["metadata"]["number"] % 3) + document["id"][1:] + "\0", "text": "badak"}
        document["vector"] = np.ones(16)
    index = new_index()
    for start in range(0, 900, 150):
        index.add(documents[start : start + 150])
    expected = index.search("badak", 300, vector=np.ones(16))
    tied = index.search("", 300, vector=np.ones(16), mode="dense")
    assert [hit.id for hit in tied] == sorted(document["id"] for document in documents[::2])[:300]
    monkeypatch.setattr("twinseek.stores.embedded.view._THREADED_ROWS", 0)
    assert index.search("badak", 300, vector=np.ones(16)) == expected


def test_pruned_bm25_is_exact_and_agrees_with_bm25s(new_index):
    documents = corpus(21_000, dimensions=0)
    index = new_index(documents[:20_000])
    index.add(documents[20_000:])
    index.delete([document["id"] for document in documents[::11]])
    del documents[::11]
    referee = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    referee.index([document["text"].split() for document in documents], show_progress=False)
    place = {document["id"]: at for at, document in enumerate(documents)}
    groups = np.array([document["metadata"]["group"] for document in documents])

    random = np.random.default_rng(2)
    with index.store.snapshot() as snapshot:
        for _ in range(60):
            words, n = sorted(set(sentence(random, 1, 12).split())), int(random.choice([1, 10, 100]))
            where = random.choice([None, {"group": "g3"}])
            expected = referee.get_scores(words) * (groups == "g3" if where else 1)
            terms = np.array(list(map(hash_term, words)))
            count, mean_length, holders = snapshot.statistics(terms)
            idf = np.log(1 + (count - holders + 0.5) / (holders + 0.5))
            rows, _ = snapshot.top(Keywords(terms, idf, 0 * idf, mean_length), None, n, filters.parse(where))
            found = expected[[place[id] for id, _ in snapshot.keys(rows)]]
            assert np.sort(found) == pytest.approx(np.sort(expected)[-n:], rel=1e-5)

    for word in WORDS[::9]:
        expected, hits = referee.get_scores([word]), index.search(word, k=50, mode="sparse")
        assert [hit.score for hit in hits] == pytest.approx([expected[place[hit.id]] for hit in hits], rel=1e-4)
