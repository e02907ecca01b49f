import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import twinseek
from twinseek.documents import Document
from twinseek.ingest.chunking import chunk
from twinseek.ingest.tokens import CAUTIOUS, TYPICAL
from twinseek.passages import Citation, Section

WORDS = "the server writes each change to a log before max_wal_size forces DCS-1100 into checkpoints".split()  # noqa: SIM905
FRAGMENTS = [*WORDS, " ", " ", "\n", "\n\n", ". ", "数据库。", "é", "한국어", "🙂", "ﷺ", "x" * 150, "q7" * 30, " › "]


@pytest.fixture(scope="module", params=[None, "sentence-transformers/all-MiniLM-L6-v2"])
def embedder(request):
    return request.param and twinseek.load_embedder(request.param)


def prose(sentences, seed=0):
    rng = random.Random(seed)
    return " ".join(" ".join(rng.choices(WORDS, k=rng.randint(5, 20))) + "." for _ in range(sentences))


def passages(text="", size=64, **fields):
    return chunk([Document("a", text, **fields)], size, None)[0]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    text=st.lists(st.sampled_from(FRAGMENTS), min_size=40, max_size=300).map("".join) | st.text(),
    title=st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join),
    size=st.integers(32, 100),
)
def test_passages_fit_and_lose_nothing(embedder, text, title, size):
    (found,) = chunk([Document("a", text, title)], size, embedder)
    assert all(count <= size for count in (embedder or TYPICAL).count_tokens([p.content for p in found]))
    assert all(text[p.start : p.start + len(p.text)] == p.text for p in found)
    assert all(a.start + len(a.text) <= b.start for a, b in pairwise(found))
    assert "".join("".join(p.text for p in found).split()) == "".join(text.split())
    assert "".join(title.split()) in "".join("".join(p.heading for p in found).split())


def test_empty_titled_and_vector_documents():
    assert passages(" \n") == []
    assert [(p.content, p.names) for p in passages(title="Cards")] == [("Cards", ("Cards",))]
    assert [p.text for p in passages(prose(99), vector=[1.0])] == [prose(99)]
    assert len(passages(vector=[1.0])) == 1


def test_only_the_first_passage_defines_the_title():
    first, *rest = passages(prose(30), title="Log")
    assert first.names == ("Log",)
    assert {(p.heading, p.names) for p in rest} == {("Log", ())}


def test_cuts_prefer_paragraphs_then_sentences_and_spare_identifiers():
    paragraphs = [prose(4, seed) for seed in range(20)]
    whole = [part for p in passages("\n\n".join(paragraphs), 256) for part in p.text.split("\n\n")]
    assert whole == paragraphs
    assert all(p.text.endswith(".") for p in passages(prose(200), 128))
    assert {word for p in passages(prose(200).replace(".", "")) for word in p.text.split()} == set(WORDS)


def test_no_tiny_tail():
    for words in range(30, 200):
        assert min(TYPICAL.count_tokens([p.text for p in passages("word " * words)])) >= 20


def test_an_edit_changes_few_passages():
    text = prose(2000)
    before = {p.text for p in passages(text, 256)}
    places = [text.index(".", start) + 1 for start in range(0, len(text), 4000)]
    edits = [f"{text[:place]} {prose(2, place)}{text[place:]}" for place in places]
    changed = [len({p.text for p in passages(edited, 256)} - before) for edited in edits]
    assert len(before) > 200
    assert sum(changed) / len(changed) < 4


def test_one_huge_token_is_split(embedder):
    (found,) = chunk([Document("a", "x" * 100_000)], 128, embedder)
    assert max(len(p.text) for p in found) < 2000


def test_sections_give_headings_names_and_narrow_citations():
    intro, lines = "Intro\n", "".join(f"line {number} of the log\n" for number in range(2, 41))
    sections = (
        Section(0, len(intro), Citation("a.md", ("Guide",), lines=(1, 1))),
        Section(len(intro), len(intro + lines), Citation("a.md", ("Guide", "Log"), lines=(2, 40)), ("Log",)),
    )
    first, *rest = passages(intro + lines, title="Guide", sections=sections)
    assert (first.text, first.heading) == ("Intro", "Guide")
    assert [p.names for p in rest[:2]] == [("Log",), ()]
    for passage in rest:
        numbers = [int(line.split()[1]) for line in passage.text.splitlines()]
        assert (passage.heading, passage.citation.lines) == ("Guide › Log", (numbers[0], numbers[-1]))


@pytest.mark.parametrize(
    "text", [prose(20), "数据库在写入之前记录每个更改。" * 9, "x = f(a[0], 1e-5);\n" * 9, "Журнал записи " * 9]
)
def test_the_cautious_estimate_errs_high(embedder, text):
    assert (embedder or TYPICAL).count_tokens([text])[0] <= CAUTIOUS.count_tokens([text])[0] * 1.1


def test_only_an_embedder_without_a_tokenizer_gets_cautious_passages():
    hindi = [Document("a", "यह एक वाक्य है। " * 60)]
    assert len(chunk(hindi, 256, None)[0]) == 1
    assert max(CAUTIOUS.count_tokens([p.content for p in chunk(hindi, 256, object())[0]])) <= 256
