"""Inputs that are past what OpenSearch allows in one request, or in one mapping."""

import numpy as np
import pytest

from tests.samples import WORDS, corpus, ids
from twinseek import Index
from twinseek.errors import LimitExceeded
from twinseek.stores.opensearch import writing
from twinseek.stores.opensearch.layout import MAPPING

VECTOR = np.ones(16)


def test_both_channels_go_past_ten_thousand_hits(new_index):
    angles = np.linspace(0, 3, 10_300)
    index = new_index({"id": f"{n:05}", "text": "fuse", "vector": [np.cos(a), np.sin(a)]} for n, a in enumerate(angles))
    assert ids(index.search("fuse", k=10, offset=9990, depth=10_000, mode="sparse")) == [f"0999{n}" for n in range(10)]
    with index.store.snapshot() as snapshot:
        _, rows = snapshot.top(None, np.array([1, 0], np.float32), 10_200, None)
        assert len(set(snapshot.keys(rows))) == 10_200
    assert index.delete(f"{n:05}" for n in range(100)) + index.delete(where={"a": None}) == 10_300


def test_a_thousand_words_under_a_thousand_conditions(new_index):
    words = [f"{a}{b}" for a in WORDS[:40] for b in WORDS[:30]]
    index = new_index({"id": word, "text": word, "metadata": {"n": n}} for n, word in enumerate(words))
    for where, expected in [
        (None, words),
        ({"$or": [{"n": n} for n in range(999)]}, words[:999]),
        ({"$and": [{"n": {"$ne": n}} for n in range(999)]}, words[999:]),
        ({"$or": [{"n": {"$ne": 0}}] * 999}, words[1:]),
        ({"$or": [{"n": {"$gte": 2 * n, "$lt": 2 * n + 1}} for n in range(500)]}, words[:1000:2]),
    ]:
        found = ids(index.search(" ".join(expected[:1000]), k=2000, depth=2000, where=where))
        assert sorted(found) == sorted(expected[:1000])
    assert len(index.search(" ".join(words), k=500, where={"$or": [{"n": {"$lt": n}} for n in range(999)]})) == 500


@pytest.mark.parametrize(
    "where",
    [
        {"$or": [{"n": {"$gte": n, "$lt": n + 1}} for n in range(501)]},
        {"n": {"$in": [f"{n:0400}" for n in range(20_000)]}},
    ],
    ids=["conditions", "bytes"],
)
def test_a_filter_past_the_limits_is_refused_unsent(relay, relayed, where):
    with pytest.raises(LimitExceeded, match="on OpenSearch"):
        relayed.delete(where=where)
    assert relay.sent("search") == []


def test_a_document_past_the_limits_changes_nothing(new_index, monkeypatch):
    index = new_index()
    with pytest.raises(LimitExceeded, match="bytes of text in 'big'"):
        index.add([*corpus(1100), {"id": "big", "text": "é" * 1_000_001, "vector": VECTOR}])
    monkeypatch.setattr(writing, "REPEATED_METADATA_BYTES", 2500)
    with pytest.raises(LimitExceeded, match="metadata times passages"):
        index.add([{"id": "a", "text": "A kettle boils. " * 1000, "metadata": {"note": "x" * 1000}}])
    assert len(index) == 0


def test_metadata_adds_no_fields_and_travels_apart_when_long(relay, relayed):
    metadata = {f"key.{number}": {"in": number} for number in range(2000)}
    relayed.add([{"id": "a", "text": "A kettle boils. " * 20, "metadata": metadata}])
    assert [hit.metadata for hit in relayed.search("kettle", k=2)] == [metadata] * 2
    [index] = relay.real.request("GET", f"/{relay.name}").values()
    assert index["mappings"]["properties"].keys() == MAPPING["properties"].keys()


def test_a_search_takes_three_requests_and_always_the_same_script(relay):
    with Index(f"{relay.url}?knn=false", model=None) as index:
        index.add(corpus(50))
        index.search(WORDS[0], vector=VECTOR)
        relay.requests.clear()
        for number in (1, 2):
            index.search(WORDS[number], vector=np.arange(16) - number, where={"number": {"$gt": number}})
    assert len(relay.requests) == 6
    first, second = (request.lines[-1]["query"]["script_score"]["script"] for request in relay.requests[2::3])
    assert first["source"] == second["source"]
