import uuid
from datetime import datetime

import numpy as np
import pytest
from elastic_transport import Urllib3HttpNode
from elasticsearch import Elasticsearch
from hypothesis import given, settings
from opensearchpy import OpenSearch, helpers

from tests.conftest import server
from tests.integrations.conftest import SHOP
from tests.integrations.filtering import NAMES, RANGES, condition, matching, rows, wheres
from tests.samples import ids
from twinseek import DenseRetriever, HybridRetriever
from twinseek.errors import InvalidInput, StoreError
from twinseek.integrations.opensearch import OpenSearchRetriever

METADATA = list(rows(np.random.default_rng(0)))
KEYWORD, FLOAT = {"type": "keyword"}, {"type": "float"}
MAPPED = {
    **{"name": {"type": "text", "fields": {"raw": KEYWORD}}, "tags": KEYWORD, "maker.name": KEYWORD},
    **{"price": FLOAT, "parts.size": FLOAT, "stock": {"type": "long"}, "sale": {"type": "boolean"}},
    "seen": {"type": "date", "format": "strict_date_time||strict_date_time_no_millis"},
    "folded": {"type": "keyword", "normalizer": "lowercase"},
    "short": {"type": "keyword", "ignore_above": 3},
    "prose": {"type": "text"},
    "lines": {"type": "nested", "properties": {"sku": KEYWORD}},
}


class AsElasticsearch(Urllib3HttpNode):
    """Lets the test's OpenSearch node stand in for Elasticsearch. Only the headers that name the product change."""

    def perform_request(self, method, target, body=None, headers=None, **options):
        headers = {"accept": "application/json", "content-type": "application/json"}
        response = super().perform_request(method, target, body, headers, **options)
        response.meta.headers["x-elastic-product"] = "Elasticsearch"
        return response


@pytest.fixture(scope="module")
def address():
    return server("opensearch").rpartition("/")[0].replace("opensearch+", "").replace("opensearch:", "https:")


@pytest.fixture(scope="module")
def client(address):
    with OpenSearch(address, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def fill(client):
    names = []

    def fill(documents, properties=None, shards=1):
        names.append(f"test_{uuid.uuid4().hex}")
        layout = {"number_of_shards": shards, "number_of_replicas": 0}
        client.indices.create(index=names[-1], body={"settings": layout, "mappings": {"properties": properties or {}}})
        actions = ({"_index": names[-1], "_id": id, "_source": source} for id, source in documents)
        helpers.bulk(client, actions, refresh=True)
        return names[-1]

    yield fill
    for name in names:
        client.indices.delete(index=name)


@pytest.fixture(scope="module")
def catalogue(client, fill):
    documents = enumerate({"text": "kettle", "metadata": row} for row in METADATA)
    name = fill(documents, {"metadata": {"properties": MAPPED}})
    return OpenSearchRetriever(client, name, "text", metadata_field="metadata")


@pytest.fixture(scope="module")
def dynamic(fill):
    """An index as it comes out when nobody declares a mapping."""
    return fill((d["id"], {"title": d.get("title"), "text": d["text"], **d["metadata"]}) for d in SHOP)


@settings(max_examples=200)
@given(where=wheres(condition(["name", "tags"], RANGES, NAMES)))
def test_filters_mean_what_they_do_in_an_index(catalogue, where):
    assert set(ids(catalogue.search("kettle", 100, where))) == matching(where, METADATA)


def test_a_time_equals_its_other_spellings(catalogue):
    where = {"seen": datetime(2023, 12, 31, 23)}
    assert set(ids(catalogue.search("kettle", 100, where))) == matching(where, METADATA) != set()


@pytest.mark.parametrize(
    "where",
    [
        *({name: "a"} for name in ("folded", "prose", "lines.sku", "unmapped", "maker", "stock", "seen")),
        *({"short": test} for test in ("abcd", {"$prefix": "a"}, {"$gt": "a"})),
        *({"name": test} for test in (1, None, {"$exists": False}, {"$gt": "2024-01-01"})),
        {"seen": {"$gt": "2024-01-01T00:00:00.0001"}},
        {"seen": {"$prefix": "2024"}},
    ],
)
def test_what_the_server_cannot_apply_exactly_raises(catalogue, where):
    with pytest.raises(InvalidInput, match="cannot be applied exactly"):
        catalogue.search("kettle", 5, {"$not": where})


def test_an_index_without_a_declared_mapping_fuses(client, dynamic, shop):
    sparse = OpenSearchRetriever(client, dynamic, ["title^2", "text"])
    assert ids(sparse.search("gifts")) == ["gift"]
    assert sparse.search("card", 5, {"team": "Payments"}) == []
    hybrid = HybridRetriever({"sparse": sparse, "dense": DenseRetriever(shop)})
    assert ids(hybrid.search("error PAY-4012: refused", 5, {"team": "payments"})) == ["declined", "pci"]


def test_the_elasticsearch_client_serves_too(address, dynamic):
    with Elasticsearch(address, node_class=AsElasticsearch) as client:
        assert ids(OpenSearchRetriever(client, dynamic, "text").search("card", 5, {"team": "shop"})) == ["gift"]


def test_a_query_is_text_and_never_syntax(client, dynamic):
    assert ids(OpenSearchRetriever(client, dynamic, "text").search('parcels AND (team:* "~ /', 10_000)) == ["parcel"]


def test_chunks_count_once_and_a_native_filter_applies(client, dynamic):
    assert sorted(ids(OpenSearchRetriever(client, dynamic, "text", id_field="team").search("card"))) == [
        "payments",
        "shop",
    ]
    dated = OpenSearchRetriever(client, dynamic, "text", filter={"exists": {"field": "year"}})
    assert ids(dated.search("parcels card", 5, {"team": {"$ne": "payments"}})) == ["gift"]


def test_indexes_that_map_a_field_differently_refuse_its_filter(client, dynamic, fill):
    both = OpenSearchRetriever(client, f"{dynamic},{fill([(1, {'text': 'card', 'year': 'last'})])}", "text")
    with pytest.raises(InvalidInput, match="not mapped everywhere"):
        both.search("card", 5, {"year": 2024})


def test_a_failed_shard_raises(client, dynamic, fill):
    other = fill([(1, {"text": 5})], {"text": {"type": "long"}})
    with pytest.raises(StoreError, match="only part"):
        OpenSearchRetriever(client, f"{dynamic},{other}", "text").search("card")


def test_mistakes_are_named(client, dynamic):
    with pytest.raises(StoreError, match="test_absent"):
        OpenSearchRetriever(client, "test_absent", "text")
    with pytest.raises(InvalidInput, match="no searchable field 'body'"):
        OpenSearchRetriever(client, dynamic, ["text", "body^2"])
