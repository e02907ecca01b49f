import json

import numpy as np
import pytest
import pytrec_eval

from tests.samples import WordEmbedder, corpus, ids, sentence
from twinseek import RRF
from twinseek.errors import InvalidInput
from twinseek.stores.embedded.snapshot import EmbeddedSnapshot


class CountingEmbedder(WordEmbedder):
    def __init__(self):
        super().__init__()
        self.asked = []

    def embed_queries(self, texts):
        self.asked += texts
        return super().embed_queries(texts)


def test_each_system_ranks_as_search_does(every_store, new_index, oracle):
    random = np.random.default_rng(2)
    documents = [  # one holds so many passages that a search has to go deeper to fill k
        {
            "id": f"d{n}",
            "text": "\n\n".join(sentence(random, 8, 12) for _ in range(400 if n == 0 else 3)) + f" X-{n % 9}00",
        }
        for n in range(40)
    ]
    index = new_index(documents, WordEmbedder(), passage_size=24)
    queries = [
        "badak",
        "badop badum",
        '"badak badop"',
        "X-300",
        "nowhere",
        "???",
        *(sentence(random) for _ in range(4)),
    ]
    reranker = oracle([])
    evaluation = index.evaluate(dict.fromkeys(queries, "d1"), k=30, rerank=reranker, fusions={"mine": RRF(k=2)})
    searches = {
        **{mode: {"mode": mode} for mode in ("sparse", "dense")},
        **{fusion: {"fusion": fusion} for fusion in ("rrf", "weighted", "cascade")},
        "auto": {},
        "reranked": {"rerank": reranker},
        "reranker alone": {"rerank": reranker, "rerank_weight": 1},
        "mine": {"fusion": RRF(k=2)},
    }
    assert evaluation.rankings == {
        name: [ids(index.search(query, 30, per_document=1, **options)) for query in queries]
        for name, options in searches.items()
    }


def test_each_query_is_embedded_retrieved_and_reranked_once(new_index, world, oracle, monkeypatch):
    embedder, reranker, searched, top = CountingEmbedder(), oracle([]), [], EmbeddedSnapshot.top
    index = new_index(corpus(300, dimensions=0), embedder)
    labels = {label["query"]: label["relevant"] for label in world.labels(20)}
    embedder.asked.clear()

    def spy(snapshot, keywords, vector, *rest):
        searched.append([keywords is not None, vector is not None])
        return top(snapshot, keywords, vector, *rest)

    monkeypatch.setattr(EmbeddedSnapshot, "top", spy)
    evaluation = index.evaluate(labels, rerank=reranker)
    assert embedder.asked == list(labels)
    assert np.sum(searched, axis=0).tolist() == [20, 20]
    assert len(reranker.read) == 20 * 20
    assert min(evaluation.milliseconds.values()) > 0


def test_runs_give_the_same_figures_in_pytrec_eval(index, world, tmp_path):
    index.add([{"id": "two words", "text": "unique", "vector": np.ones(16)}])
    labels = [*world.labels(30), {"query": "unique", "relevant": {"two words": 2, "gone": 1}, "vector": np.ones(16)}]
    evaluation = index.evaluate(labels, k=5, rerank=False, runs=tmp_path / "runs")
    names = {"ndcg": "ndcg_cut_5", "recall": "recall_5", "mrr": "recip_rank", "map": "map", "precision": "P_5"}
    qrels = pytrec_eval.parse_qrel((tmp_path / "runs" / "runs.qrels").read_text().splitlines())
    referee = pytrec_eval.RelevanceEvaluator(qrels, set(names.values()))
    for system, figures in json.loads(json.dumps(evaluation.to_dict()))["systems"].items():
        scores = referee.evaluate(pytrec_eval.parse_run((tmp_path / "runs" / f"{system}.run").read_text().splitlines()))
        for metric, name in names.items():
            assert figures[metric] == pytest.approx(sum(score[name] for score in scores.values()) / 31)


def test_the_verdict_where_both_channels_and_the_reranker_help(index, world, oracle):
    def blank(labels):  # words that no document holds
        return [label | {"query": f"nothing{'x' * number}"} for number, label in enumerate(labels)]

    labels = blank(world.labels(40)) + world.labels(30, vector=False) + world.labels(60)
    channels, reranking = index.evaluate(labels, rerank=oracle(labels)).verdict
    assert "index is worth it: hybrid search is +" in channels
    assert reranking.startswith("Reranking is worth it")


def test_the_verdict_where_they_do_harm(index, world, oracle):
    labels = world.labels(60, vector=False)
    channels, reranking = index.evaluate(labels, rerank=oracle(labels, -1)).verdict
    assert channels.startswith("The vector index does harm here")
    assert channels.endswith("Search in sparse mode, or run tune.")
    assert reranking.startswith("Reranking does harm here")


def test_the_verdict_of_few_queries_is_open(index, world):
    channels, reranking = index.evaluate(world.labels(3), rerank=False).verdict
    assert "shows no clear gain on 3 queries" in channels
    assert reranking == "Reranking was not tried."


def test_groups_and_worst_queries(index, world):
    misled = [label | {"tags": "Misled"} for label in world.labels(10, vector=False)]
    code = {"query": "X-100", "relevant": "d1", "vector": world.documents[1]["vector"]}
    evaluation = index.evaluate(
        [*misled, code, code | {"query": "X-200", "tags": ["mixed"]}], rerank=False, metric="mrr"
    )
    assert {group: numbers.tolist() for group, numbers in evaluation.groups.items()} == {
        "identifier": [10],
        "mixed": [11],
        "natural language": list(range(10)),
        "misled": list(range(10)),
    }
    assert evaluation.mean("dense", group="identifier") == 1
    assert evaluation.compare("sparse", "dense", group="misled").is_gain
    worst = evaluation.worst(3)
    assert [miss.score for miss in worst] == sorted(evaluation.scores("auto", "mrr"))[:3]
    assert worst[0].best_score > worst[0].score


def test_an_index_without_vectors(new_index, tmp_path):
    index = new_index([{"id": "a", "text": "red"}, {"id": "b", "text": "blue"}])
    evaluation = index.evaluate({"red": "a", "green": "b"}, rerank=False, report=tmp_path / "a.html")
    assert {system: evaluation.mean(system) for system in evaluation.measures} == {"sparse": 0.5}
    assert "has no vectors" in evaluation.verdict[0]
    assert "has no vectors" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queries": None}, "give either judged queries, or generate"),
        ({"generate": True}, "give either judged queries, or generate"),
        ({"queries": {"badak": "d1"}}, "give 'badak' and each query a 'vector'"),
        ({"queries": [{"query": "badak", "relevant": "d1", "vector": [1, 2]}]}, "query 'q1': .* has 2 numbers"),
        ({"k": 0}, "k must be at least 1"),
        ({"metric": "f1"}, "unknown metric 'f1'"),
        ({"fusions": {"rrf": RRF()}}, "'rrf' cannot name a fusion"),
        ({"report": "labels.csv"}, "ends in .html"),
        ({"report": "taken.jsonl/a.html"}, "cannot be written"),
        ({"runs": "taken.jsonl"}, "cannot be written"),
        ({"save_labels": "taken.jsonl"}, "would overwrite it"),
    ],
)
def test_bad_options(index, world, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken.jsonl").write_text("mine")
    with pytest.raises(InvalidInput, match=message):
        index.evaluate(**{"queries": world.labels(2), "rerank": False} | options)
    assert (tmp_path / "taken.jsonl").read_text() == "mine"
