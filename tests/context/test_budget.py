"""No budget is ever exceeded, and little of it goes unused."""

import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conftest import MINILM
from tests.samples import WORDS, WordEmbedder, sentence
from twinseek import Index, load_embedder
from twinseek.context.tokens import count_tokens
from twinseek.errors import InvalidInput

COUNTERS = {
    "default": None,
    "characters": len,
    "bytes": lambda text: len(text.encode()),
    "words": lambda text: len(text.split()),
    "rounded down": lambda text: len(text) // 4,
    "fractions": lambda text: len(text) / 3.7,
    "with special tokens": lambda text: len(text.split()) + 2,
    "lines": lambda text: text.count("\n"),
    "distinct words": lambda text: len(set(text.split())),
    "more than its parts": lambda text: len(text) ** 2 // 500,
    "erratic": lambda text: zlib.crc32(text.encode()) % 200,
    "nothing": lambda text: 0,
}
_PARTS = st.sampled_from([*WORDS[:6], " ", " ", ". ", "\n", "\n\n", "[2] ", "東京都", "。", "x" * 70, "é", "?", "İ"])
TEXTS = st.lists(_PARTS | st.text(st.characters(codec="utf-8"), max_size=8), max_size=120).map("".join)
DOCUMENTS = st.lists(st.tuples(TEXTS, st.just("") | TEXTS), min_size=1, max_size=5)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "widen": st.sampled_from([1, 3, "section"]),
        "diversity": st.floats(0, 1),
        "deduplicate": st.booleans(),
        "mode": st.sampled_from(["sparse", "dense"]),
        "k": st.integers(1, 4),
        "offset": st.integers(0, 2),
        "per_document": st.just(1),
        "where": st.just({"even": True}),
    },
)
REQUESTS = st.tuples(st.sampled_from(WORDS[:6]) | TEXTS, st.integers(0, 400), st.sampled_from(list(COUNTERS)), OPTIONS)


@settings(max_examples=150)
@given(documents=DOCUMENTS, requests=st.lists(REQUESTS, min_size=8, max_size=8))
def test_no_budget_is_exceeded_for_any_text_counter_and_options(shared_index, documents, requests):
    documents = [*documents, documents[0], (documents[0][0] + " 7 more.", "")]
    shared_index.delete(where={"even": {"$exists": True}})
    shared_index.add(
        {"id": str(n), "text": text, "title": title, "metadata": {"even": n % 2 == 0}}
        for n, (text, title) in enumerate(documents)
    )
    for query, budget, counter, options in requests:
        context = shared_index.context(query, budget, COUNTERS[counter], **options)
        assert bool(context.text) == bool(context.sources) == (context.reason is None)
        if context:
            assert context.tokens <= (COUNTERS[counter] or count_tokens)(context.text) <= budget
        assert [source.number for source in context.sources] == list(range(1, len(context.sources) + 1))
        for source in context.sources:
            text, title = documents[int(source.id)]
            assert source.text.strip()
            assert "".join(source.text.split()) in "".join(f"{text} {title}".split())
            assert source.metadata["even"] or "where" not in options


@pytest.fixture(scope="module")
def shared_index(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("kb"), model=WordEmbedder(), passage_size=48) as index:
        yield index


@pytest.fixture(scope="module")
def prose(tmp_path_factory):
    random = np.random.default_rng(0)
    texts = (" ".join(f"{sentence(random).capitalize()}." for _ in range(random.integers(1, 40))) for _ in range(150))
    with Index(tmp_path_factory.mktemp("kb"), model=None) as index:
        index.add({"id": f"d{n}", "title": sentence(random, 1, 9), "text": text} for n, text in enumerate(texts))
        yield index


@pytest.mark.parametrize("budget", [12, 25, 60, 200, 1500])
@pytest.mark.parametrize("counter", ["default", "words", "rounded down", "with special tokens", "a real tokenizer"])
def test_the_budget_is_filled(prose, budget, counter):
    count = COUNTERS.get(counter, lambda text: load_embedder(MINILM).count_tokens([text])[0])
    used = [(count or count_tokens)(prose.context(word, budget, count).text) / budget for word in WORDS[:15]]
    assert max(used) <= 1
    assert np.median(used) >= 0.6
    assert min(used) > 0


def test_a_passage_that_just_fits_is_whole(new_index):
    index = new_index([{"id": "a", "title": "Cards", "text": "Numbers are kept in a vault."}])
    whole = "[1] Cards\nNumbers are kept in a vault."
    assert index.context("vault", len(whole), len).text == whole
    assert index.context("vault", len(whole) - 1, len).sources[0].partial


def test_a_long_title_gives_way_to_the_text(new_index):
    index = new_index([{"id": "a", "title": "A title that goes on " * 8, "text": "The vault is cold."}])
    assert index.context("vault", 6, COUNTERS["words"]).text == "[1] The vault is cold."


def test_a_long_title_keeps_what_was_asked_for(new_index):
    title = "Steel kettle with a quiet element and a long cord, model KT-1070, in black, grey, red or brushed copper"
    context = new_index([{"id": "a", "title": title, "text": "In stock."}]).context("KT-1070", 70, len)
    assert "KT-1070" in context.text
    assert context.text.endswith("\nIn stock.")


@pytest.mark.parametrize("budget", [0, 1, 3])
def test_a_budget_too_small_for_anything_says_so(prose, budget):
    context = prose.context(WORDS[0], budget)
    assert (context.text, context.sources) == ("", [])
    assert f"max_tokens={budget}" in context.reason


def test_each_passage_is_counted_about_twice(prose):
    counted = []
    context = prose.context(WORDS[0], 20_000, lambda text: counted.append(len(text)) or len(text))
    assert sum(counted) < 2.5 * len(context.text)


@pytest.mark.parametrize("count", [str.split, lambda text: -1, lambda text: None, lambda text: float("nan")])
def test_a_counter_that_gives_no_count_is_refused(prose, count):
    with pytest.raises(InvalidInput, match="count_tokens must give a count"):
        prose.context(WORDS[0], 100, count)
