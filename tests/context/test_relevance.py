import csv
from pathlib import Path

import pytest

from tests.conftest import MINILM
from tests.samples import WordEmbedder, corpus
from twinseek import Index
from twinseek.context.relevance import SCALES

EXAMPLES = Path(__file__).parents[2] / "examples"
OFF_TOPIC = [
    "who won the 1998 world cup?",
    "how do I bake sourdough bread",
    "what is the capital of France",
    "how many moons does Jupiter have?",
    "quantum chromodynamics",
    "XJ-9931",
]


@pytest.fixture(scope="module", params=SCALES)
def handbook(request, tmp_path_factory):
    with Index(tmp_path_factory.mktemp("kb"), model=request.param) as index:
        index.sync(EXAMPLES / "handbook")
        yield index


def test_questions_on_the_subject_get_a_context(handbook):
    with (EXAMPLES / "labels.csv").open() as file:
        queries = [row["query"] for row in csv.DictReader(file)]
    assert [query for query in [*queries, "limescale", "money back"] if not handbook.context(query)] == []


@pytest.mark.parametrize("query", OFF_TOPIC)
def test_other_questions_get_none_and_a_reason(handbook, query):
    context = handbook.context(query)
    assert (context.text, context.sources, context.tokens) == ("", [], 0)
    assert context.reason.startswith("nothing in the index is about the question")
    assert handbook.context(query, min_similarity=0)


def test_keywords_count_however_low_the_cosine(handbook):
    assert handbook.context("is limescale covered", min_similarity=1)
    assert handbook.context("RMA-7", min_similarity=1)
    assert not handbook.context("my mug came broken", min_similarity=1)


def test_only_what_passes_the_filter_counts(handbook):
    assert handbook.context("how do I descale the kettle?")
    context = handbook.context("how do I descale the kettle?", where={"path": "accounts.md"})
    assert context.reason.startswith("nothing that passes the filter is about")


def test_a_scoped_view_answers_as_an_index_of_its_own_would(new_index):
    own = [{"id": "a", "text": "Card numbers are kept in a vault.", "metadata": {"team": "a"}}]
    other = [{"id": "b", "text": "Sourdough bread is baked with a starter.", "metadata": {"team": "b"}}]
    view, alone = new_index(own + other, MINILM).scoped({"team": "a"}), new_index(own, MINILM)
    for options in ({}, {"mode": "sparse"}):
        context = view.context("how do I bake sourdough bread", **options)
        assert not context
        assert context == alone.context("how do I bake sourdough bread", **options)


def test_an_unknown_model_never_refuses_unless_it_is_given_a_threshold(new_index):
    index = new_index(corpus(20, dimensions=0), WordEmbedder())
    assert all(index.context(query) for query in OFF_TOPIC)
    assert not any(index.context(query, min_similarity=0.95) for query in OFF_TOPIC)


@pytest.mark.parametrize(
    ("query", "options", "reason"),
    [
        ("?!", {}, "the question has no word to search for"),
        ("zebra", {}, "the search found no passage for the question"),
        ('"vault the"', {}, "no passage holds the quoted phrase"),
        ("vault", {"where": {"team": "b"}}, "no document passes the filter"),
    ],
)
def test_a_search_without_hits_says_why(every_store, new_index, query, options, reason):
    assert new_index([{"id": "a", "text": "the vault"}]).context(query, **options).reason == reason


def test_an_empty_index_says_so(new_index):
    assert new_index().context("vault").reason == "the index is empty"
