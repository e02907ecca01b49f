import numpy as np
import pytest
from haystack import Document, Pipeline, telemetry
from haystack.components.builders import PromptBuilder
from haystack.components.joiners import DocumentJoiner
from haystack.utils import Secret
from haystack.utils.filters import document_matches_filter
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conftest import MINILM
from tests.integrations.conftest import SHOP
from tests.integrations.filtering import NAMES, NUMBERS, TIMES, matching, rows
from tests.samples import ids
from twinseek.errors import InvalidInput
from twinseek.integrations.haystack import TwinseekRetriever, as_where

METADATA = list(rows(np.random.default_rng(0)))
TIMES = [*TIMES, "2023-12-31T23:00:00+00:00"]


def comparison(field, operator, value):
    return {"field": field, "operator": operator, "value": value}


def comparisons(fields, operators, values):
    return st.builds(comparison, st.sampled_from(fields.split()), st.sampled_from(operators), values)


VALUES = st.sampled_from([*NAMES, *NUMBERS, *TIMES, True, False, None])
FIELDS = "meta.name name meta.price meta.sale meta.seen meta.maker.name meta.absent"
FILTERS = st.recursive(
    st.one_of(
        comparisons(FIELDS, ["==", "!="], VALUES),
        comparisons(FIELDS, ["in", "not in"], st.lists(VALUES)),
        comparisons("meta.price meta.sale", [">", ">=", "<", "<="], st.sampled_from([*NUMBERS, None])),
        comparisons("meta.seen", [">", ">=", "<", "<="], st.sampled_from(TIMES)),
    ),
    lambda inner: st.fixed_dictionaries(
        {"operator": st.sampled_from(["AND", "OR", "NOT"]), "conditions": st.lists(inner, max_size=3)}
    ),
    max_leaves=4,
)
PAYMENTS = comparison("meta.team", "==", "payments")


def pipeline(retriever):
    built = Pipeline()
    built.add_component("retriever", retriever)
    built.add_component(
        "prompt", PromptBuilder("{% for d in documents %}[{{d.meta.citation}}] {{d.content}}{% endfor %}")
    )
    built.connect("retriever", "prompt.documents")
    return built


def test_usage_reporting_is_off():
    assert telemetry._telemetry.telemetry is None


@settings(max_examples=300)
@given(FILTERS)
def test_filters_mean_what_they_do_in_haystack(filters):
    expected = {
        str(at) for at, row in enumerate(METADATA) if document_matches_filter(filters, Document(id="d", meta=row))
    }
    assert matching(as_where(filters), METADATA) == expected


@pytest.mark.parametrize(
    "filters",
    [
        *(comparison(field, "==", "pci") for field in ("id", "content", "blob.data")),
        comparison("meta.team", ">", "payments"),
        comparison("meta.team", "like", "pay"),
        comparison("meta.team", "==", ["payments"]),
        comparison("meta.team", "==", {"$ne": "payments"}),
        comparison("meta.team", "in", "payments"),
        comparison("meta.citation", "!=", "pci"),
        {"field": "meta.team", "operator": "=="},
        {"operator": "XOR", "conditions": [PAYMENTS]},
        {"team": "payments"},
        [],
    ],
)
def test_a_filter_is_never_ignored(shop, filters):
    with pytest.raises(InvalidInput):
        TwinseekRetriever(shop).run("card", filters)


def test_filters_of_the_component_and_the_run_both_apply(shop):
    recent = comparison("meta.year", ">", 2022)
    assert ids(TwinseekRetriever(shop, PAYMENTS).run("card", recent)["documents"]) == ["pci"]
    assert TwinseekRetriever(shop, PAYMENTS).run("card", comparison("meta.team", "==", "shop")) == {"documents": []}
    replacing = TwinseekRetriever(shop, PAYMENTS, filter_policy="replace")
    assert sorted(ids(replacing.run("card", recent)["documents"])) == ["gift", "pci"]
    assert sorted(ids(replacing.run("card")["documents"])) == ["declined", "pci"]


def test_a_pipeline_runs_and_survives_yaml(new_index, monkeypatch):
    index = new_index(SHOP, model=MINILM)
    monkeypatch.setenv("INDEX", index.location)
    for source in (index, index.location, Secret.from_env_var("INDEX")):
        original = pipeline(TwinseekRetriever(source, PAYMENTS, top_k=1, fusion="rrf"))
        loaded = Pipeline.loads(original.dumps(), allowed_modules=["twinseek"])
        assert loaded.to_dict() == original.to_dict()
        for each in (original, loaded, loaded):
            result = each.run({"query": "why did the bank say no?"})
            assert result["prompt"]["prompt"] == f"[declined] {SHOP[1]['text']}"
            each.close()
    assert len(index) == len(SHOP)


def test_nothing_is_saved_that_would_leak_or_load_differently(shop, new_index):
    sources = {
        "password": "postgresql://user:hunter2@127.0.0.1/db#kb",
        "scoped": new_index(SHOP).scoped({"team": "shop"}),
        "custom": shop,
    }
    for cause, source in sources.items():
        with pytest.raises(InvalidInput, match=cause) as raised:
            TwinseekRetriever(source).to_dict()
        assert "hunter2" not in str(raised.value)


def test_a_joiner_keeps_every_passage_of_a_document(new_index):
    index = new_index([{"id": "a", "text": "Kettles boil water. " * 40}], passage_size=32)
    found = TwinseekRetriever(index).run("kettles", top_k=3)["documents"]
    assert len(DocumentJoiner().run([found, found])["documents"]) == 3


def test_the_callers_own_vectors(new_index):
    index = new_index([{"id": "x", "text": "a", "vector": [1, 0]}, {"id": "y", "text": "b", "vector": [0, 1]}])
    assert ids(TwinseekRetriever(index).run("other", query_embedding=[0, 1])["documents"]) == ["y", "x"]


def test_the_event_loop_goes_on(shop, gate):
    built = pipeline(TwinseekRetriever(shop, top_k=1))
    assert gate.run(lambda: built.run_async({"query": "PAY-4012"}))["prompt"]["prompt"].startswith("[declined]")
