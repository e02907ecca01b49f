import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.schema import QueryBundle
from llama_index.core.vector_stores import FilterCondition, MetadataFilter, MetadataFilters
from llama_index.core.vector_stores.utils import build_metadata_filter_fn

from tests.conftest import MINILM
from tests.integrations.conftest import SHOP
from tests.integrations.filtering import NAMES, NUMBERS, matching, rows
from twinseek.errors import InvalidInput
from twinseek.integrations.llamaindex import TwinseekRetriever, as_where

METADATA = list(rows(np.random.default_rng(0)))


def comparisons(key, operators, values):
    return st.builds(MetadataFilter, key=st.just(key), operator=st.sampled_from(operators.split()), value=values)


def one(key, value, operator="=="):
    return MetadataFilters(filters=[MetadataFilter(key=key, value=value, operator=operator)])


def ids(nodes):
    return [node.node.ref_doc_id for node in nodes]


COMPARISONS = st.one_of(
    comparisons("price", "== != > >= < <=", st.sampled_from(NUMBERS)),
    comparisons("name", "== != > >= < <=", st.sampled_from(NAMES)),
    comparisons("name", "in nin", st.lists(st.sampled_from(NAMES))),
    comparisons("tags", "any all", st.lists(st.sampled_from(NAMES), max_size=2)),
    comparisons("tags", "contains", st.sampled_from(NAMES)),
)


@settings(max_examples=300)
@given(
    st.builds(MetadataFilters, filters=st.lists(COMPARISONS, max_size=3), condition=st.sampled_from(FilterCondition))
)
def test_filters_mean_what_they_do_in_llamaindex(filters):
    passes = build_metadata_filter_fn(lambda id: METADATA[int(id)], filters)
    assert matching(as_where(filters), METADATA) == set(filter(passes, map(str, range(len(METADATA)))))


def test_nested_filters_and_where_all_apply(shop):
    either = MetadataFilters(filters=[one("team", "shop"), one("year", 2024, ">=")], condition="or")
    assert sorted(ids(TwinseekRetriever(shop, filters=either).retrieve("card"))) == ["gift", "pci"]
    assert ids(TwinseekRetriever(shop, filters=either, where={"team": "payments"}).retrieve("card")) == ["pci"]


@pytest.mark.parametrize(
    "filters", [one("team", "pay", "text_match"), one("team", None, "is_empty"), one("team", None), {"team": "shop"}]
)
def test_a_filter_is_never_ignored(shop, filters):
    with pytest.raises(InvalidInput, match="where="):
        TwinseekRetriever(shop, filters=filters)


def test_a_query_engine_answers_from_cited_passages(new_index):
    retriever = TwinseekRetriever(new_index(SHOP, model=MINILM), similarity_top_k=1)
    response = RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query("when are packages sent out?")
    assert ids(response.source_nodes) == ["parcel"]
    assert f"citation: parcel\nteam: shipping\n\n{SHOP[3]['text']}" in str(response)  # MockLLM repeats its prompt


def test_every_passage_of_a_document_is_kept(new_index):
    index = new_index([{"id": "a", "text": "Kettles boil water. " * 40}], passage_size=32)
    assert ids(TwinseekRetriever(index, 3).retrieve("kettles")) == ["a"] * 3


def test_a_bundles_vector_serves_only_an_index_without_a_model(new_index, shop):
    own = new_index([{"id": "x", "text": "a", "vector": [1, 0]}, {"id": "y", "text": "b", "vector": [0, 1]}])
    assert ids(TwinseekRetriever(own, 1).retrieve(QueryBundle("other", embedding=[0, 1]))) == ["y"]
    dense = TwinseekRetriever(shop, 1, mode="dense")
    assert ids(dense.retrieve(QueryBundle(SHOP[0]["text"], embedding=[0, 1]))) == ["pci"]
    assert ids(dense.retrieve(QueryBundle(SHOP[0]["text"], custom_embedding_strs=[SHOP[3]["text"]]))) == ["parcel"]


def test_the_event_loop_goes_on(shop, gate):
    engine = RetrieverQueryEngine.from_args(TwinseekRetriever(shop, 1), llm=MockLLM())
    assert ids(gate.run(lambda: engine.aquery("PAY-4012")).source_nodes) == ["declined"]
