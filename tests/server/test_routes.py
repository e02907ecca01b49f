"""Each route gives what the library gives."""

import json
from datetime import date

import pytest

from tests.conftest import MINILM
from tests.server.calls import found, refusal
from twinseek.errors import InvalidInput
from twinseek.server import create_app


def as_json(value):
    return json.loads(json.dumps(value))


class Reversing:
    def score(self, query, texts):
        return range(len(texts))


def test_every_verb_on_every_store(every_store, client, index):
    assert client.get("/health").json() == {"status": "ok"}
    new = {"id": "a b/ü?", "title": "", "text": "gift card", "metadata": {"big": 2**63 + 1}}
    assert client.post("/documents", json={"documents": [new]}).json() == {"added": 1}
    assert client.get("/documents/a b/ü%3F").json() == new
    assert client.post("/documents/get", json={"ids": ["none", new["id"]] * 2}).json() == {"documents": [new]}

    hits = [hit.to_dict() for hit in index.search("card")]
    assert client.post("/search", json={"query": "card"}).json() == as_json({"hits": hits})
    context = client.post("/context", json={"query": "card", "max_tokens": 20, "widen": "section"}).json()
    assert context["sources"] and context == as_json(index.context("card", 20, widen="section").to_dict())
    explained = client.post("/explain", json={"query": "card", "id": "pci", "where": {"team": "legal"}}).json()
    assert (explained["expected"]["lost_at"], explained["hits"][0]["id"]) == ("filter", "docs/merger")
    assert client.get("/info").json().items() >= (index.info() | {"writable": True, "ask": False}).items()

    assert client.delete("/documents/docs/merger").json() == {"deleted": 1}
    assert client.post("/documents/delete", json={"where": {"team": "payments"}}).json() == {"deleted": 2}
    assert client.post("/documents/delete", json={"ids": [new["id"], "none"]}).json() == {"deleted": 1}
    assert client.post("/search", json={"query": "card"}).json() == {"hits": []}
    assert "'pci'" in refusal(client.get("/documents/pci"), 404)


@pytest.mark.parametrize(
    "options",
    [
        {"k": 1, "offset": 1},
        {"mode": "sparse", "where": {"team": {"$in": ["payments"]}}},
        {"fusion": "weighted", "alpha": 1, "depth": 2, "per_document": 1},
        {"mode": "dense", "vector": [1, *[0.5] * 23]},
        {"where": None, "fusion": None, "rerank": None},
    ],
)
def test_search_takes_the_library_s_arguments(client, index, options):
    hits = client.post("/search", json={"query": "card", **options}).json()["hits"]
    assert hits and hits == as_json([hit.to_dict() for hit in index.search("card", **options)])


def test_highlights_corrections_dates_and_timings(client, index):
    index.add([{"id": "dated", "text": "😀 takeover", "metadata": {"day": date(2026, 3, 1)}}])
    response = client.post(
        "/search", json={"query": "takeovr", "where": {"day": {"$gt": "2026-01-01"}}, "highlights": True}
    )
    [hit] = response.json()["hits"]
    assert (hit["highlights"], hit["metadata"]) == ([[2, 10]], {"day": "2026-03-01"})
    assert response.json()["corrections"] == {"takeovr": "takeover"}
    assert "embed;dur=" in response.headers["server-timing"]


def test_a_request_overrides_the_server_s_defaults(serve, index):
    client = serve(index, defaults={"rerank": Reversing(), "rerank_weight": 1, "alpha": 0.1})
    plain = [hit.id for hit in index.search("card", alpha=0.1)]
    assert found(client, "card") == found(client, "card", rerank=True) == plain[::-1]
    assert found(client, "card", rerank=False) == plain
    assert found(client, "card", fusion="cascade")  # which has no alpha
    assert client.get("/info").json()["defaults"] == {"rerank": True, "rerank_weight": 1, "alpha": 0.1}


@pytest.mark.parametrize("options", [{"defaults": {"where": {"a": 1}}}, {"defaults": {"alpha": 2}}, {"llm": 5}])
def test_a_wrong_setting_shows_at_the_start(index, options):
    with pytest.raises(InvalidInput):
        create_app(index, **options)


def test_real_models(serve, new_index):
    documents = [{"id": "cat", "text": "Kittens sleep all day."}, {"id": "tax", "text": "File your return by April."}]
    client = serve(new_index(documents, MINILM))
    assert found(client, "young felines") == found(client, "young felines", rerank=True) == ["cat", "tax"]


def test_indexes_without_a_model(serve, new_index):
    own = serve(new_index([{"id": "x", "text": "a", "vector": [1, 0]}, {"id": "y", "text": "b", "vector": [0, 1]}]))
    assert found(own, "", vector=[0, 1]) == ["y", "x"]
    assert "give vector=" in refusal(own.post("/search", json={"query": "a"}), 422)
    assert found(serve(new_index()), "nothing yet") == []


def test_a_bad_document_changes_nothing(client, index):
    documents = [{"id": "fine", "text": "x"}, {"id": "bad", "txt": "x"}]
    assert "document 2 ('bad')" in refusal(client.post("/documents", json={"documents": documents}), 422)
    for body in ({}, {"where": {}}, {"ids": "pci"}, {"ids": ["pci"], "where": {"team": "legal"}}):
        refusal(client.post("/documents/delete", json=body), 422)
    refusal(client.delete("/documents/"), 422)
    assert len(index) == 3


def test_a_failing_store_gives_503(client, index):
    index.close()
    assert "closed" in refusal(client.post("/search", json={"query": "card"}), 503)
