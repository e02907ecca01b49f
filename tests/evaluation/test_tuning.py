import json
from itertools import product

import numpy as np
import pytest

from tests.samples import WordEmbedder, ids
from twinseek import Index
from twinseek.analysis.analyzer import analyzer_for
from twinseek.errors import InvalidInput, OutOfScope
from twinseek.evaluation import experiment, learning
from twinseek.evaluation.choices import asked_for
from twinseek.evaluation.fitting import Example, fit
from twinseek.evaluation.folds import Folds
from twinseek.retrieval.precedents import Precedents
from twinseek.stores.embedded.snapshot import EmbeddedSnapshot


def searched(index, labels, **options):
    return [ids(index.search(label["query"], vector=label["vector"], per_document=1, **options)) for label in labels]


def first_right(index, labels, **options):
    found = searched(index, labels, **options)
    return np.mean([hits[:1] == label["relevant"] for hits, label in zip(found, labels, strict=True)])


def jargon(world, count, start=0):
    """Queries in words that no document holds. Each of ten words means one document; the vector is only a hint."""
    random = np.random.default_rng(start)
    return [
        {
            "query": f"jargon{'abcdefghij'[number % 10]}z {'q' * (number + 3)}",
            "relevant": [f"d{number % 10}"],
            "vector": (world.documents[number % 10]["vector"] + 2 * random.normal(size=16)).tolist(),
        }
        for number in range(start, start + count)
    ]


def test_a_real_gain_is_stored_holds_on_new_queries_and_can_be_undone(index, world):
    labels, new = world.labels(40, vector=False), world.labels(15, vector=False)
    before, right = searched(index, new), first_right(index, new)
    tuning = index.tune(labels, rerank=False)
    assert tuning.stored
    assert 0 < tuning.fusion.gain.low < tuning.fusion.tuned - tuning.fusion.default < tuning.fusion.gain.high
    with Index(index.location) as other:
        assert other.info()["tuned"]["fusion"] == json.loads(json.dumps(tuning.to_dict()))["settings"]["fusion"]
        assert first_right(other, new) > right + 0.2
    assert "back to the default" in str(index.tune(reset=True))
    assert (index.info()["tuned"], searched(index, new)) == (None, before)


def test_labels_that_teach_nothing_change_nothing(index, world):
    tuning = index.tune(world.labels(50, words=False, vector=False), rerank=False)
    assert (tuning.stored, index.info()["tuned"]) == (False, None)
    assert "Nothing was stored: no gain stands out from chance" in str(tuning)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_few_labels_leave_an_earlier_tuning(index, world, count):
    index.tune(world.labels(30, vector=False), rerank=False)
    earlier = index.info()["tuned"]
    assert index.tune(world.labels(count, words=False), rerank=False).verdict.endswith("The earlier tuning stays.")
    assert index.info()["tuned"] == earlier


def test_precedents_teach_words_that_no_document_holds(every_store, index, world):
    labels, new = jargon(world, 50), jargon(world, 20, 50)
    labels[0]["query"] += ' a.b\0"$ref" é'  # a query's text is a key in the stored JSON
    right, plain = first_right(index, new), searched(index, new, fusion="auto", depth=100)
    assert "50 queries remembered" in " ".join(str(index.tune(labels, rerank=False)).split())
    assert first_right(index, new) > right + 0.3
    assert searched(index, new, fusion="auto", depth=100) == plain
    evaluation = index.evaluate(new, rerank=False)
    assert evaluation.rankings["tuned"] == searched(index, new)
    assert evaluation.compare("tuned", "auto").is_gain

    view = index.scoped({"number": {"$gte": 10}})
    assert "jargon" not in json.dumps(view.info())
    assert not {f"d{number}" for number in range(10)} & {id for hits in searched(view, new) for id in hits}


def test_queries_are_remembered_only_as_far_as_allowed(index, world, monkeypatch):
    labels = jargon(world, 60)
    assert "precedents" not in index.tune(labels, rerank=False, remember=False).fusion.settings
    monkeypatch.setattr(learning, "PRECEDENT_BYTES", 2_000)
    kept = index.tune(labels, rerank=False).fusion.settings["precedents"]["queries"]
    assert 1_900 < len(json.dumps(kept, separators=",:")) <= 2_000
    assert set(kept) == {label["query"] for label in labels[-len(kept) :]}


def test_a_query_does_not_vouch_for_itself(index, world):
    """Each query has a word of its own, so remembering would score perfectly on the labels and help nobody else."""
    labels = [label | {"query": "q" * (3 + n)} for n, label in enumerate(world.labels(60, vector=False))]
    tuning = index.tune(labels + [label | {"query": label["query"].upper() + "?"} for label in labels], rerank=False)
    assert tuning.fusion.tuned < 0.1
    assert not tuning.stored


def test_votes():
    queries = {"how do I get refunds": ["a"], "lost parcel": ["a", "b"], "the": ["c"]}
    precedents = Precedents(queries, 1.0, analyzer_for("en"))
    assert precedents.votes("the lost parcels", ["a", "b", "c", "d"]) == pytest.approx([1, 1, 0, 0])
    assert precedents.votes("lost parcel", ["a", "b"], as_new=True).tolist() == [0, 0]
    both, one = precedents.votes("refund a lost parcel", ["a", "b"])
    assert both > one == pytest.approx((2 / 3) ** 0.5)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_rerank_blend_follows_the_rerankers_worth(new_index, world, oracle, sign):
    index = new_index([document | {"vector": None} for document in world.documents])
    labels = [label | {"query": " ".join(label["query"].split()[:2]), "vector": None} for label in world.labels(80)]
    reranker = oracle(labels, sign)
    right = first_right(index, labels, rerank=reranker)
    tuning = index.tune(labels, rerank=reranker)
    assert tuning.fusion is None
    assert np.sign(index.info()["tuned"]["rerank_weight"] - 0.3) == sign
    assert first_right(index, labels, rerank=reranker) > right


def test_nothing_is_adopted_from_a_dry_run_or_from_generated_queries_unasked(index, world):
    labels = world.labels(30, vector=False)
    generated = [label | {"generated": True} for label in labels]
    assert "dry run" in index.tune(labels, rerank=False, dry_run=True).verdict
    assert "--adopt-generated" in index.tune(generated, rerank=False).verdict
    assert index.info()["tuned"] is None
    assert index.tune(generated, rerank=False, adopt_generated=True).stored
    assert index.info()["tuned"]


def test_what_cannot_be_tuned(index, new_index, world):
    with pytest.raises(OutOfScope):
        index.scoped({"number": 1}).tune(reset=True)
    with pytest.raises(InvalidInput, match="reset takes no queries"):
        index.tune(world.labels(1), reset=True)
    with pytest.raises(InvalidInput, match="no fusion to tune"):
        new_index([{"id": "a", "text": "red"}]).tune({"red": "a"}, rerank=False)


def test_fitting_leaves_the_prior_as_fast_as_the_evidence_grows():
    random, truth, prior = np.random.default_rng(0), np.array([1.0, 0.1, 0.0]), np.array([2.0, 0.0, 0.7])

    def example():
        features = random.normal(size=(20, 3)) * [1, 10, 0]
        return Example(features, np.eye(20)[np.argmax(features @ truth + random.gumbel(size=20))])

    examples, wide = [example() for _ in range(3_000)], np.array([[-9.0, 9.0]] * 3)
    few, many = fit(examples[:10], prior, wide), fit(examples, prior, wide)
    assert fit(examples, prior, np.array([[-9, 9], [0, 0.01], [-9, 9]]))[1] == 0.01
    assert 0 < few[1] / few[0] < 0.06
    assert many[1] / many[0] == pytest.approx(0.1, rel=0.1)
    assert few[2] == many[2] == 0.7


def test_the_best_of_many_equal_rivals_gains_nothing_when_held_out():
    table = np.random.default_rng(0).random((100, 500))
    folds = Folds([str(number) for number in range(100)])
    _, scores = folds.choose([range(500)] * len(folds.seen), table)
    assert scores.mean() < 0.55 < table.mean(axis=0).max()


def test_each_query_is_retrieved_once(index, world, monkeypatch):
    labels, top, searched = world.labels(20), EmbeddedSnapshot.top, []

    def spy(snapshot, keywords, vector, *rest):
        searched.append([keywords is not None, vector is not None])
        return top(snapshot, keywords, vector, *rest)

    monkeypatch.setattr(EmbeddedSnapshot, "top", spy)
    index.tune(labels, rerank=False)
    assert np.sum(searched, axis=0).tolist() == [20, 20]


def test_kept_candidates_rank_as_a_search_does(every_store, new_index, world):
    """Two long documents crowd the candidates, so some rankings must go deeper than what was kept."""
    long = [{"id": f"long{n}", "text": "\n\n".join(d["text"] for d in world.documents)} for n in range(2)]
    documents = [{key: document[key] for key in ("id", "text")} for document in world.documents[:150]]
    index = new_index(documents + long, WordEmbedder(), passage_size=32)
    labels = {label["query"]: ["d0"] for label in world.labels(6)} | {'"' + documents[0]["text"][:15] + '"': ["d0"]}
    trials = experiment.Experiment(index.searcher, labels, None, rerank=False, k=40)
    assert list(trials.each(lambda trial: trial.query.text, depths=(5, 20, 60))) == list(labels)
    for fusion, depth in product(("auto", "rrf", "weighted"), (5, 20, 60)):
        system = asked_for(fusion, depth=depth)
        assert list(trials.each(lambda trial, system=system: trial.rank(system).ids)) == [
            ids(index.search(query, 40, fusion=fusion, depth=depth, per_document=1)) for query in labels
        ]


def test_queries_past_those_that_are_kept_tune_the_same(index, world, monkeypatch):
    labels = world.labels(30, vector=False)
    kept = index.tune(labels, rerank=False, dry_run=True).to_dict()
    monkeypatch.setattr(experiment, "_KEPT_TRIALS", 7)
    assert index.tune(labels, rerank=False, dry_run=True).to_dict() == kept
