from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from qdrant_client import QdrantClient, models

from tests.integrations.conftest import SHOP
from tests.integrations.filtering import matching, rows, wheres
from tests.samples import WordEmbedder, ids
from twinseek import HybridRetriever, Retriever, SparseRetriever
from twinseek.errors import InvalidInput, StoreError
from twinseek.integrations.qdrant import QdrantRetriever

METADATA = list(rows(np.random.default_rng(0)))


def collection(vectors, payloads, distance="Cosine", name=None, client=None):
    client = client or QdrantClient(":memory:")
    shape = models.VectorParams(size=len(vectors[0]), distance=distance)
    client.create_collection("c", {name: shape} if name else shape)
    points = [
        models.PointStruct(id=at, vector={name: list(vector)} if name else list(vector), payload=payload)
        for at, (vector, payload) in enumerate(zip(vectors, payloads, strict=True))
    ]
    client.upsert("c", points)
    return client


def over(payloads, **options):
    return QdrantRetriever(collection([[1, 0]] * len(payloads), payloads), "c", lambda _: [1, 0], **options)


@pytest.fixture(scope="module")
def catalogue():
    return over([{"metadata": row} for row in METADATA], metadata_key="metadata")


@settings(max_examples=200)
@given(where=wheres())
def test_filters_mean_what_they_do_in_an_index(catalogue, where):
    assert set(ids(catalogue.search("q", 100, where))) == matching(where, METADATA)


def test_types_are_kept_apart():
    retriever = over([{"v": v} for v in (1, 1.0, "1", True, 2**60, 2**60 + 1, "2024-01-01T02:00:00+02:00")])
    for value, expected in [(1, "01"), ("1", "2"), (True, "3"), (2**60 + 1, "5"), (date(2024, 1, 1), "6")]:
        assert sorted(ids(retriever.search("q", 10, {"v": value}))) == list(expected)
    assert ids(retriever.search("q", 10, {"v": {"$gt": datetime(2024, 1, 1, tzinfo=UTC)}})) == []


@pytest.mark.parametrize(
    "where",
    [{"name": None}, {"name": {"$exists": True}}, {"name": {"$gt": "a"}}, {"price": {"$lt": 2**60}}, {'a"b': 1}],
)
def test_what_qdrant_cannot_apply_exactly_raises(catalogue, where):
    with pytest.raises(InvalidInput, match="cannot be applied exactly"):
        catalogue.search("q", 5, where)


@pytest.mark.parametrize("distance", ["Cosine", "Dot", "Euclid", "Manhattan"])
def test_a_higher_score_is_better_under_every_distance(distance):
    client = collection([[0, 1], [1, 0], [0.6, 0.8]], [{}] * 3, distance, name="text")
    found = QdrantRetriever(client, "c", lambda _: [1, 0], using="text").search("q", 3)
    assert ids(found) == ["1", "2", "0"]
    assert found[0].score > found[1].score > found[2].score


def test_chunks_of_one_document_count_once_and_k_is_filled():
    client = collection([[1, 0], [1, 0.1], [1, 0.2], [0, 1]], [{"doc": doc} for doc in "aaab"])
    assert ids(QdrantRetriever(client, "c", lambda _: [1, 0], id_key="doc").search("q", 2)) == ["a", "b"]


def test_a_native_filter_applies_as_well():
    native = models.Filter(must=[models.IsEmptyCondition(is_empty=models.PayloadField(key="deleted"))])
    retriever = over([{"n": 1}, {"n": 1, "deleted": "yes"}, {"n": 2}], filter=native)
    assert ids(retriever.search("q", 5, {"n": 1})) == ["0"]


def test_a_collection_on_disk_fuses_with_an_index(new_index, tmp_path):
    model, client = WordEmbedder(), QdrantClient(path=str(tmp_path / "qdrant"))
    vectors = model.embed_documents([document["text"] for document in SHOP]).tolist()
    collection(vectors, [{"doc": document["id"], **document["metadata"]} for document in SHOP], client=client)
    dense = QdrantRetriever(client, "c", model, id_key="doc")
    hybrid = HybridRetriever({"sparse": SparseRetriever(new_index(SHOP)), "dense": dense})
    assert isinstance(dense, Retriever)
    assert ids(hybrid.search("error PAY-4012: refused", 5, {"team": "payments"})) == ["declined", "pci"]
    assert dense.search("?!") == dense.search("card", 0) == []
    client.close()


def test_mistakes_are_named():
    client = collection([[1, 0]], [{}], name="text")
    with pytest.raises(StoreError, match="'other'"):
        QdrantRetriever(client, "other", WordEmbedder())
    with pytest.raises(InvalidInput, match=r"\['text'\]; name one as using="):
        QdrantRetriever(client, "c", WordEmbedder())
    with pytest.raises(InvalidInput, match="give the model that made them"):
        QdrantRetriever(client, "c", WordEmbedder(), using="text").search("card")
    with pytest.raises(InvalidInput, match="unknown filter operator"):
        over([{}]).search("card", 1, {"a": {"$like": "b"}})
