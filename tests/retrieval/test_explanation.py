import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from tests.samples import WORDS, WordEmbedder, corpus, ids
from twinseek import RRF, Index, Weighted
from twinseek.errors import InvalidInput

QUERY = " ".join(WORDS[3:6])
LOST = {
    "id": "lost",
    "text": "A zebra crossing",
    "metadata": {"team": "a", "year": 2020, "day": date(2020, 5, 1), "owner": {"name": "ops"}},
}


class Shortest:
    def score(self, query, texts):
        return -np.array([len(text) for text in texts], float)


class Inverted:
    def parts(self, candidates):
        return {"upside down": -candidates.channels["dense"].scores.astype(float)}


OPTIONS = [
    {},
    {"mode": "sparse"},
    {"mode": "dense"},
    {"alpha": 0.3},
    {"fusion": "rrf"},
    {"fusion": Weighted(scaling="zscore", alpha=0.2)},
    {"fusion": "cascade"},
    {"fusion": Inverted()},
    {"rerank": Shortest()},
    {"depth": 3, "offset": 4},
    {"where": {"group": "g2"}, "per_document": 1},
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("kb"), model=WordEmbedder()) as index:
        codes = [{"id": f"code{n}", "text": f"Error PAY-40{n}1 of {WORDS[n]}"} for n in range(3)]
        index.add([*corpus(400, dimensions=0), *codes, LOST])
        yield index


@pytest.mark.parametrize("query", [QUERY, "PAY-4011", f'"{WORDS[0]} {WORDS[1]}" {WORDS[7]}'])
@pytest.mark.parametrize("options", OPTIONS, ids=",".join)
def test_the_parts_add_up_to_the_scores_of_the_search(index, query, options):
    hits, explanation = index.search(query, **options), index.explain(query, **options)
    assert hits
    assert [(hit.id, hit.score) for hit in explanation.hits] == [(hit.id, hit.score) for hit in hits]
    for rank, (hit, explained) in enumerate(zip(hits, explanation.hits, strict=True), options.get("offset", 0) + 1):
        assert explained.rank == rank
        assert sum(explained.parts.values()) == pytest.approx(hit.score, abs=1e-9)
        assert {name: (stage.rank, stage.raw) for name, stage in explained.stages.items()} == hit.stages
        assert sum(explained.terms.values()) == pytest.approx(hit.stages.get("sparse", (0, 0))[1])
    assert json.loads(json.dumps(explanation.to_dict(), allow_nan=False))["hits"][0]["id"] == hits[0].id
    assert {"embed", "analyze", "retrieve"} <= explanation.seconds.keys()
    assert ("rerank" in explanation.seconds) == ("rerank" in options)


def test_a_scaled_score_is_what_the_fusion_weighs(index):
    for hit in index.explain(QUERY, fusion=Weighted(alpha=0.2)).hits:
        assert hit.parts["dense"] == pytest.approx(0.2 * hit.stages["dense"].scaled)
    for hit in index.explain(QUERY, fusion=RRF(k=10)).hits:
        rank, scaled = hit.stages["sparse"].rank, hit.stages["sparse"].scaled
        assert scaled == pytest.approx(1 / (10 + rank) if rank else 0)
    weights = [hit.parts["dense"] / hit.stages["dense"].scaled for hit in index.explain(QUERY).hits]
    assert weights == pytest.approx(weights[:1] * 10)


def test_terms_are_listed_with_their_counts(index):
    explanation = index.explain("the zebra crossnig qqq")
    assert explanation.corrections == {"crossnig": "crossing"}
    counts = {term.text: term.passages for term in explanation.terms}
    assert counts == {"zebra": 1, "crossing": 1, "qqq": 0}
    assert list(explanation.hits[0].terms) == ["zebra", "crossing", "(word pairs)"]


def test_a_hit_is_not_lost(index):
    explanation = index.explain(QUERY, index.search(QUERY)[2].id)
    assert explanation.expected.lost_at is None
    assert explanation.expected.passage == explanation.hits[2]


@pytest.mark.parametrize(
    ("where", "clause", "own"),
    [
        ({"team": "b"}, {"team": "b"}, 'its team is "a"'),
        ({"team": "a", "year": {"$gt": 2000, "$lt": 2010}}, {"year": {"$lt": 2010}}, "its year is 2020"),
        ({"$and": [{"team": "a"}, {"$and": [{"kind": "faq"}]}]}, {"kind": "faq"}, "it has no kind"),
        ({"day": {"$gt": date(2021, 1, 1)}}, {"day": {"$gt": "2021-01-01"}}, 'its day is "2020-05-01"'),
        ({"year": {"$in": {np.int64(1)}}}, {"year": {"$in": [1]}}, "its year is 2020"),
        ({"owner.name": "dev"}, {"owner.name": "dev"}, '"dev"}'),
        ({"$or": [{"team": "b"}, {"year": 1}]}, {"$or": [{"team": "b"}, {"year": 1}]}, "1}]}"),
        ({"$not": {"team": "a"}}, {"$not": {"team": "a"}}, '"a"}}'),
    ],
)
def test_the_clause_that_filters_a_document_out_is_named(index, where, clause, own):
    verdict = index.explain("zebra", "lost", where=where).expected
    assert (verdict.lost_at, verdict.clause) == ("filter", clause)
    assert verdict.reason.endswith(own)


def test_each_early_loss_is_named(every_store, new_index):
    index = new_index([LOST, {"id": "empty", "text": " "}, {"id": "other", "text": "crossing a zebra herd"}])
    cases = {
        ("zebra", "missing"): ("index", "not indexed"),
        ("zebra", "empty"): ("index", "no text"),
        ('"zebra herd"', "lost"): ("phrase", "quoted phrase"),
        ("herd", "lost"): ("terms", "shares no term"),
        ("?", "lost"): ("terms", "shares no term"),
    }
    for (query, id), (stage, words) in cases.items():
        verdict = index.explain(query, id).expected
        assert (verdict.lost_at, verdict.passage) == (stage, None)
        assert words in verdict.reason


def test_a_document_past_k_or_the_depth_gets_its_true_ranks(every_store, new_index):
    index = new_index(corpus(200, dimensions=0), WordEmbedder())
    ranking, dense = ids(index.search(QUERY, 200, depth=10)), ids(index.search(QUERY, 200, mode="dense"))
    near = index.explain(QUERY, ranking[7], k=5, depth=10).expected
    assert (near.lost_at, near.passage.rank, near.ranks["dense"]) == ("k", 8, dense.index(ranking[7]) + 1)
    assert "cut at k=5" in near.reason
    far = index.explain(QUERY, ranking[150], k=5, depth=10).expected
    assert (far.lost_at, far.ranks["dense"]) == ("depth", dense.index(ranking[150]) + 1)
    assert "cut at depth=10" in far.reason
    assert index.explain(QUERY, ranking[150], k=160, depth=10).expected.passage.rank == 151
    assert index.explain(QUERY, ranking[1], offset=3, depth=10).expected.lost_at == "offset"


def test_a_hybrid_search_says_that_no_term_is_shared(index):
    verdict = index.explain(QUERY, "lost", depth=5).expected
    assert (verdict.shared_terms, verdict.ranks["sparse"]) == ([], None)
    assert f"shares no term with the query and its dense rank is {verdict.ranks['dense']}" in verdict.reason


def test_a_loss_to_the_reranker_is_named(index):
    options = {"rerank": Shortest(), "rerank_weight": 1}
    [id, *_] = [id for id in ids(index.search(QUERY, 3)) if id not in ids(index.search(QUERY, 3, **options))]
    assert index.explain(QUERY, id, k=3, **options).expected.lost_at == "rerank"


def test_a_scoped_view_tells_nothing_of_the_rest(every_store, new_index):
    secret = {"id": "secret", "text": "zebra merger", "metadata": {"team": "b"}}
    view = new_index([LOST, secret]).scoped({"team": "a"})
    for where in (None, {"team": "a"}, {"team": "b"}):
        hidden, missing = (view.explain("zebra merger", id, where=where).expected for id in ("secret", "missing"))
        assert replace(hidden, id="missing") == missing
    explanation = view.explain("zebra merger", "lost")
    assert ids(explanation.hits) == ["lost"]
    assert {(term.passages, term.weight) for term in explanation.terms} == {(None, None)}
    assert explanation.expected.ranks == {"sparse": 1}


def test_an_empty_index_and_bad_ids(new_index):
    index = new_index()
    assert "No hits." in str(index.explain("zebra", "a"))
    with pytest.raises(InvalidInput, match="an id must be"):
        index.explain("zebra", ["a"])
