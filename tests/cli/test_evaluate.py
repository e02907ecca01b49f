import json
from pathlib import Path

import pytest

from tests.conftest import MINILM

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def kb(cli, location):
    cli("sync", location, EXAMPLES / "handbook", "--model", MINILM)
    return location


def test_labels_by_path_with_the_real_models(cli, kb, tmp_path):
    result = cli(
        "evaluate", kb, "--queries", EXAMPLES / "labels.csv", "--report", tmp_path / "a.html", "--runs", tmp_path
    )
    figures = {line.split()[0]: float(line.split()[1]) for line in result.stdout.splitlines()[2:9]}
    assert list(figures) == ["sparse", "dense", "rrf", "weighted", "cascade", "auto", "reranked"]
    assert figures["auto"] > 0.9 > figures["sparse"]
    assert "nDCG@10 against alpha" in (tmp_path / "a.html").read_text()
    assert (tmp_path / "auto.run").read_text().startswith("q1 Q0 handbook/payments.md 1 10 auto\n")


def test_trec_files_and_json(cli, kb, tmp_path):
    (tmp_path / "q.tsv").write_text("7\tPAY-4021\n")
    (tmp_path / "qrels").write_text("7 0 handbook/payments.md 1\n7 0 gone 1\n")
    files = ["--queries", tmp_path / "q.tsv", "--qrels", tmp_path / "qrels"]
    found = json.loads(cli("evaluate", kb, *files, "-k", 1, "--metric", "Recall", "--no-rerank", "--json").stdout)
    assert (found["k"], found["metric"], found["missing"]) == (1, "recall", ["gone"])
    assert (found["systems"]["auto"]["recall"], found["systems"]["auto"]["precision"]) == (0.5, 1)
    assert "reranked" not in found["systems"]


def test_generate(cli, kb):
    assert "Generated queries are biased" in cli("evaluate", kb, "--generate", "--no-rerank").stdout
    assert json.loads(cli("evaluate", kb, "--generate", 2, "--no-rerank", "--json").stdout)["queries"] == 4


def test_errors_are_one_line(cli, kb, tmp_path):
    (tmp_path / "a.csv").write_text("query,relevant\nrefund,returns.md\n,payments.md\n")
    assert cli("evaluate", kb, "--labels", tmp_path / "a.csv", status=1).stderr.splitlines() == [
        f"Error: {tmp_path / 'a.csv'}: line 3: the query is empty; write it out in each row"
    ]
    assert "give either judged queries, or generate" in cli("evaluate", kb, status=1).stderr
