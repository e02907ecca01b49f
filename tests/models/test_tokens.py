"""Token ids and offsets, beside those of `tokenizers` 0.x, and under 1.x."""

import json
import os

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import MINILM
from tests.models.texts import ODD, PARAGRAPHS
from twinseek import load_embedder
from twinseek.models import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER

NAMES = [MINILM, DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER, "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]
every_kind = pytest.mark.parametrize("name", NAMES)
OBSERVE = f"""
import json, tokenizers
from tests.models.texts import ODD, PARAGRAPHS
from twinseek import load_embedder, load_reranker
seen = [load_reranker().score("refund", ODD).tolist()]
for embedder in map(load_embedder, {NAMES!r}):
    tokenizer, texts = embedder._tokenizer(), ODD + PARAGRAPHS
    seen += [tokenizer.opening, tokenizer.closing, tokenizer.pair_layout(), *map(tokenizer.ids, texts)]
    seen += [offsets.tolist() for offsets in embedder.token_offsets(texts)]
print(json.dumps([tokenizers.__version__, seen]))
"""


@every_kind
def test_nothing_is_cut_or_padded(name):
    assert load_embedder(name).count_tokens(["", "the", "the" + " the" * 2999]) == [0, 1, 3000]


@every_kind
@pytest.mark.skipif(not tokenizers.__version__.startswith("0."), reason="only 0.x gives offsets")
def test_offsets_are_those_that_the_library_gives(name):
    """But for spaces, which either side may count to the next token."""
    embedder, texts = load_embedder(name), PARAGRAPHS + ODD[:5] + ODD[6:9] + ODD[10:]
    for text, offsets in zip(texts, embedder.token_offsets(texts), strict=True):
        spans = embedder._tokenizer()._tokenizer.encode(text, add_special_tokens=False).offsets
        apart = [text[min(ours, start) : max(ours, start)] for ours, (start, _) in zip(offsets, spans, strict=True)]
        assert sum(len(between.strip()) for between in apart) <= 2 * (not text.isascii()), (text, apart)


def test_a_run_of_unknown_words_is_spread_over_its_text():
    [offsets] = load_embedder(MINILM).token_offsets(["ሰላምታ " * 500 + "end"])
    assert offsets.tolist() == list(range(0, 2501, 5))


@every_kind
@given(text=st.lists(st.text() | st.sampled_from([*ODD, "\ud800"])).map("".join))
def test_any_text_has_one_offset_for_each_token_in_order(name, text):
    embedder = load_embedder(name)
    [offsets], [count] = embedder.token_offsets([text]), embedder.count_tokens([text])
    assert len(offsets) == count
    assert (np.diff(offsets) >= 0).all()
    assert all(0 <= offset < len(text) for offset in offsets)


def test_both_major_versions_of_the_library_give_the_same(python):
    """The base install gets 1.x, but `transformers` holds the tests to 0.x."""
    if not (folder := os.environ.get("TWINSEEK_TEST_TOKENIZERS")):
        pytest.skip("TWINSEEK_TEST_TOKENIZERS does not name a folder with tokenizers 1.x")
    path = os.pathsep.join([folder, os.environ.get("PYTHONPATH", "")])
    (old, before), (new, after) = json.loads(python("-c", OBSERVE)), json.loads(python("-c", OBSERVE, PYTHONPATH=path))
    assert (old[:2], new[:2]) == ("0.", "1.")
    assert before == after
