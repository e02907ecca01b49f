"""The search promises of docs/search.md, on every store."""

import asyncio

import numpy as np
import pytest

from tests.samples import WORDS, WordEmbedder, corpus, ids, sentence
from twinseek.errors import InvalidInput

pytestmark = pytest.mark.usefixtures("every_store")
VECTOR = np.random.default_rng(1).normal(size=16)
QUERY = " ".join(WORDS[:2] + WORDS[20:22])
RANKINGS = [{}, {"mode": "sparse"}, {"mode": "dense"}, *({"fusion": name} for name in ("rrf", "weighted", "cascade"))]


class Shortest:
    def score(self, query, texts):
        return [-len(text) for text in texts]


def test_a_shorter_result_is_a_prefix_and_pages_join(new_index):
    index = new_index(corpus(600))
    for options in [*RANKINGS, {"rerank": Shortest()}, {"depth": 5}]:
        whole = index.search(QUERY, k=450, vector=VECTOR, **options)
        assert len(set(ids(whole))) == 450
        assert [hit.score for hit in whole] == sorted((hit.score for hit in whole), reverse=True)
        for offset, k in [(0, 3), (15, 10), (190, 30), (440, 10)]:
            assert (
                ids(index.search(QUERY, k, offset=offset, vector=VECTOR, **options)) == ids(whole)[offset : offset + k]
            )


def test_a_filter_applies_before_ranking_and_k_is_filled(new_index):
    index = new_index(corpus(3000))
    rare = {"number": {"$in": list(range(7, 3000, 250))}}
    for options in RANKINGS:
        hits = index.search(QUERY, k=12, where=rare, vector=VECTOR, **options)
        assert all(hit.metadata["number"] % 250 == 7 for hit in hits)
        assert len(hits) == 12 or options == {"mode": "sparse"}
    assert len(index.search("nothing", k=3000, vector=VECTOR)) == 3000


def test_ties_go_by_id_even_past_the_depth(new_index):
    names = [f"{number * 7919 % 300:03}" for number in range(300)]
    index = new_index({"id": name, "text": "spare fuse", "vector": [1, 0]} for name in names[:150])
    index.add({"id": name, "text": "spare fuse", "vector": [1, 0]} for name in names[150:])
    for options in RANKINGS:
        assert ids(index.search("fuse", k=5, vector=[1, 0], **options)) == sorted(names)[:5]


def test_per_document_still_fills_k(new_index):
    random = np.random.default_rng(0)
    documents = [{"id": "long", "text": ". ".join(["kettle kettle kettle boils"] * 900)}]
    documents += [{"id": f"d{number}", "text": f"kettle {sentence(random, 8, 12)}"} for number in range(12)]
    index = new_index(documents, WordEmbedder(), passage_size=32)
    for mode in ("hybrid", "sparse", "dense"):
        found = ids(index.search("kettle boils", per_document=1, mode=mode))
        assert (found[0], len(set(found))) == ("long", 10)
    assert ids(index.search("kettle boils", k=5, per_document=2)).count("long") == 2


@pytest.mark.parametrize("code", ["XR-5512b", "ERR_CONN_RESET", "fetchLedgerRow", "--no-owner", "v2.10.1", "23505"])
def test_the_holders_of_an_identifier_come_first(new_index, code):
    near = "XR 5512 xr-5513b ERR CONN err_conn reset fetch ledger row no owner v2.10 2.1.10 2350 235050 "
    documents = [{"id": f"near{n}", "text": near * 2, "vector": [1, n / 1000]} for n in range(250)]
    filler = sentence(np.random.default_rng(0), 200, 201)
    index = new_index([*documents, {"id": "holder", "text": f"{filler} ({code}).", "vector": [-1, 0]}])
    for options in ({}, {"mode": "sparse"}, {"rerank": Shortest()}):
        assert index.search(code, vector=[1, 0], **options)[0].id == "holder"


def test_no_query_is_a_syntax_error(new_index):
    index = new_index([{"id": "a", "text": "to be or not to be"}, {"id": "b", "text": "a kettle"}], WordEmbedder())
    for query in ['"', 'kettle" OR "', "a AND (", "*", "\0", "\ud800 kettle", "%_\\", "title:x^2~", "$1 {}", "' --"]:
        assert set(ids(index.search(query))) <= {"a", "b"}
    assert ids(index.search("to be", mode="sparse")) == ["a"]
    assert index.search(" ?! ") == []


def test_a_quoted_query_requires_its_phrase_in_every_mode(new_index):
    documents = [{"id": f"apart{number}", "text": "tank water, red light"} for number in range(150)]
    index = new_index([*documents, {"id": "phrase", "text": "the big water tank is empty again"}], WordEmbedder())
    for options in RANKINGS:
        assert ids(index.search('"water tank"', **options)) == ["phrase"]
    assert len(index.search('red "water tank"')) == 10


def test_a_misspelt_word_is_corrected_but_never_a_code(new_index):
    index = new_index([{"id": "a", "text": "checkpoint_timeout on model KT1700"}, {"id": "b", "text": "other"}])
    hits = index.search("chekpoint_timeout")
    assert (ids(hits), hits.corrections) == (["a"], {"chekpoint_timeout": "checkpoint_timeout"})
    assert index.search("KT1701").corrections == {}


def test_vectors_without_a_model_need_the_querys(new_index):
    index = new_index(corpus(5))
    with pytest.raises(InvalidInput, match="vector="):
        index.search("badak")
    with pytest.raises(InvalidInput, match="3 numbers"):
        index.search("badak", vector=[1, 2, 3])
    with pytest.raises(InvalidInput, match="no vectors"):
        new_index(corpus(5, dimensions=0)).search("badak", mode="dense")


def test_a_hit_tells_how_it_was_found(new_index):
    index = new_index([{"id": "a", "text": "kettle", "vector": [0, 1]}, {"id": "b", "text": "pot", "vector": [1, 0]}])
    hits = {hit.id: hit for hit in index.search("kettle", vector=[1, 0], depth=1)}
    assert (hits["a"].channels, hits["b"].channels) == (("sparse",), ("dense",))
    assert (hits["a"].stages["dense"], hits["b"].stages["dense"]) == ((None, 0), (1, 1))


def test_search_many_and_asearch_agree_with_search(new_index):
    index = new_index(corpus(150, dimensions=0), WordEmbedder())
    queries = [QUERY, "", WORDS[5], QUERY, f'"{WORDS[0]} {WORDS[1]}"']
    expected = [ids(index.search(query, k=5)) for query in queries]
    assert list(map(ids, index.search_many(queries, k=5))) == expected
    assert ids(asyncio.run(index.asearch(QUERY, k=5))) == expected[0]
