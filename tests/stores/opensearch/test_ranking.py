"""Shards, deletions and the k-NN plugin leave the ranking as the embedded store has it."""

import numpy as np
import pytest

from tests.samples import WORDS, corpus, ids, sentence
from twinseek import Index
from twinseek.errors import SettingsMismatch
from twinseek.stores.opensearch.dense import exact_query
from twinseek.stores.opensearch.filtering import Translated

VECTOR = np.ones(16)


def with_parameter(location, parameter):
    return f"{location}{'&' if '?' in location else '?'}{parameter}"


def test_three_shards_with_deletions_rank_as_the_embedded_store(location, new_location):
    random = np.random.default_rng(0)
    documents = [document | {"text": sentence(random, 5, 150)} for document in corpus(900)]
    with (
        Index(with_parameter(location, "shards=3"), model=None) as served,
        Index(new_location("embedded"), model=None) as embedded,
    ):
        for index in (served, embedded):
            index.add(documents)
            index.delete(where={"group": "g1"})
        for _ in range(10):
            query, vector = sentence(random, 1, 5), random.normal(size=16)
            for options in ({}, {"fusion": "rrf"}, {"mode": "sparse", "depth": 10}):
                found, expected = (index.search(query, vector=vector, **options) for index in (served, embedded))
                assert ids(found) == ids(expected)
                assert [hit.score for hit in found] == pytest.approx([hit.score for hit in expected], rel=1e-4)
    with pytest.raises(SettingsMismatch, match="3 shards, not 2"):
        Index(with_parameter(location, "shards=2"))


def test_the_script_reads_every_float16(new_index):
    vector = np.array([1, -1e-7, 6e-5, -6.2e-5, 0.1, -0.3, 0.0], np.float32)
    index = new_index([{"id": "a", "vector": vector}])
    for axis, expected in zip(np.eye(7), (vector / np.linalg.norm(vector)).astype(np.float16), strict=True):
        body = {"query": exact_query(axis, Translated([], 0))}
        answer = index.store.cluster.request("POST", f"{index.store.cluster.path}/_search", body)
        assert answer["hits"]["max_score"] - 2 == pytest.approx(float(expected), abs=2e-7)


class Plugin:
    """Stands in for the k-NN plugin, as its documentation describes it, by turning its requests into plain ones."""

    def __init__(self, relay):
        self.relay, self.mapping, self.clauses, self.most = relay, None, [], 10_000

    def __call__(self, request):
        lines = request.lines
        if request.path.endswith("/_mapping"):
            self.mapping = lines[0]["properties"]["graph"]
            return 200, {"acknowledged": True}
        for body in lines:
            body.get("settings", {}).pop("knn", None)
            if "vector" in body:
                assert len(body.pop("graph")) == self.mapping["dimension"]
            if clause := body.get("query", {}).get("knn", {}).get("graph"):
                self.clauses.append(clause)
                where = Translated([clause["filter"]] if "filter" in clause else [], 0)
                body |= {"query": exact_query(np.array(clause["vector"]), where), "size": min(clause["k"], self.most)}
        request.lines = lines
        return self.relay.forward(request)


def test_with_the_plugin_vectors_go_into_its_graph_and_filters_into_its_clause(relay, new_location):
    relay.answer = plugin = Plugin(relay)
    with Index(relay.url, model=None) as served, Index(new_location("embedded"), model=None) as embedded:

        def agree(**options):
            found, expected = (index.search(WORDS[0], vector=VECTOR, **options) for index in (served, embedded))
            return ids(found) == ids(expected)

        for index in (served, embedded):
            index.add(corpus(300))
        assert (plugin.mapping["type"], plugin.mapping["dimension"]) == ("knn_vector", 16)
        assert agree(k=20, where={"group": "g2"}, depth=20)
        assert ("filter" in plugin.clauses[0], "script_score" in str(relay.requests[-2].body)) == (True, False)
        plugin.most = 3  # a graph that falls short
        assert agree(k=50)
        plugin.clauses.clear()
        assert agree(k=300, depth=5000)
        assert plugin.clauses == []
