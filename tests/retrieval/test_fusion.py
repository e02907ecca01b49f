"""Fusions and `HybridRetriever`, on retrievers with known scores."""

import pytest

from tests.samples import WordEmbedder, corpus, ids
from twinseek import RRF, Auto, DenseRetriever, HybridRetriever, SparseRetriever, Spread, TwinseekError, Weighted, rrf


class Fixed:
    def __init__(self, *results):
        self.results = results

    def search(self, query, k, where=None):
        if where:
            raise NotImplementedError("no filters here")
        return self.results[:k]


class Scoring(Fixed):
    def __init__(self, spread, *results):
        self.results, self._spread = results, spread

    def score(self, query, ids):
        return [dict(self.results).get(id, 0.0) for id in ids]

    def spread(self, query):
        return Spread(*self._spread)


PAIR = {"sparse": Fixed(("a", 9), ("b", 5), ("c", 1)), "dense": Fixed(("c", 0.9), ("d", 0.8), ("a", 0.5))}


def test_rrf():
    assert rrf([["a", "b"], ["b", "c"]], k=1) == [("b", 1 / 3 + 1 / 2), ("a", 1 / 2), ("c", 1 / 3)]
    assert [id for id, _ in rrf([["y", "y"], ["x"]])] == ["x", "y"]
    assert [id for id, _ in rrf([rrf([["a", "b"]]), ["b"]])] == ["b", "a"]
    assert rrf([]) == []


@pytest.mark.parametrize(
    ("fusion", "alpha", "expected"),
    [
        (None, None, {"a": 1 / 61 + 1 / 63, "c": 1 / 61 + 1 / 63, "b": 1 / 62, "d": 1 / 62}),
        (RRF(0, weights={"dense": 3}), None, {"c": 3 + 1 / 3, "a": 2, "d": 1.5, "b": 0.5}),
        ("weighted", 0.8, {"c": 0.8, "d": 0.6, "a": 0.2, "b": 0.1}),
        (Weighted(scaling="zscore"), 0, {"a": 1.5**0.5, "b": 0, "c": -(1.5**0.5), "d": -(1.5**0.5)}),
    ],
)
def test_scores(fusion, alpha, expected):
    found = HybridRetriever(PAIR, fusion, alpha=alpha).search("q")
    assert ids(found) == list(expected)
    assert dict(found) == pytest.approx(expected)


def test_cascade_puts_sparse_candidates_in_dense_order():
    assert ids(HybridRetriever(PAIR, "cascade").search("q")) == ["c", "a", "b", "d"]


@pytest.mark.parametrize(("sparse_deviation", "first"), [(0.1, "code"), (5, "meaning")])
def test_auto_follows_the_spread_of_the_corpus(sparse_deviation, first):
    retrievers = {
        "words": Scoring((0, sparse_deviation), ("code", 6)),
        "dense-small": Scoring((0.1, 0.1), ("meaning", 0.7), ("code", 0.3)),
    }
    assert HybridRetriever(retrievers).search("q")[0].id == first


def test_k_is_filled_past_the_depth_and_past_repeated_ids():
    chunks = Fixed(*[(number // 5, -number) for number in range(2000)])
    assert ids(HybridRetriever({"chunks": chunks}, depth=10).search("q", 300)) == list(map(str, range(300)))


@pytest.mark.parametrize(
    ("retrievers", "options", "cause"),
    [
        ([Fixed()], {}, "by name"),
        (PAIR, {"fusion": "best"}, "unknown fusion"),
        (PAIR, {"fusion": "auto"}, "needs score"),
        (PAIR, {"alpha": 1.5}, "from 0 to 1"),
        (PAIR, {"fusion": RRF(weights={"dens": 1})}, "'dens'"),
        ({"a": Scoring((0, 1), ("x", 1))}, {"fusion": Auto(weights={"b": 1})}, "'b'"),
        ({"a": Fixed(), "b": Fixed()}, {"alpha": 0.3}, "start with 'dense'"),
        ({"a": Fixed(("x", 0.1), ("y", 0.2))}, {}, "negate distances"),
        ({"a": Fixed(("x", float("nan")))}, {}, "finite"),
        ({"a": Fixed("ab")}, {}, "a pair"),
    ],
)
def test_a_slip_is_named(retrievers, options, cause):
    with pytest.raises(TwinseekError, match=cause):
        HybridRetriever(retrievers, **options).search("q")


def test_a_channel_that_fails_raises():
    with pytest.raises(NotImplementedError):
        HybridRetriever(PAIR).search("q", where={"a": 1})


def test_an_indexs_channels_and_whole_indexes_are_retrievers(new_index):
    index, query, where = new_index(corpus(150, dimensions=0), WordEmbedder()), "badop kolak", {"group": "g1"}
    channels = {"sparse": SparseRetriever(index), "dense": DenseRetriever(index)}
    for mode, retriever in channels.items():
        found = retriever.search(query, 5, where)
        assert found == [(hit.id, hit.score) for hit in index.search(query, 5, mode=mode, where=where)]
        assert retriever.score(query, ids(found)) == pytest.approx([score for _, score in found], rel=1e-5)
    assert ids(HybridRetriever(channels, "rrf").search(query)) == ids(index.search(query, fusion="rrf"))
    other = new_index([{"id": "elsewhere", "text": query}])
    assert "elsewhere" in ids(HybridRetriever({"one": index, "other": other}).search(query, 2))
