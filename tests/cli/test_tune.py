import json

from tests.evaluation.conftest import World


def test_tune_dry_run_and_reset(cli, new_index, tmp_path):
    world = World()
    index = new_index(world.documents)
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, world.labels(30, vector=False))))
    tune = ["tune", index.location, "--queries", tmp_path / "a.jsonl", "--no-rerank"]

    found = json.loads(cli(*tune, "--dry-run", "--no-remember", "--json").stdout)
    assert (found["fusion"]["is_real"], found["stored"], index.info()["tuned"]) == (True, False, None)
    assert "Stored in the index" in cli(*tune, "--no-remember").stdout
    assert index.info()["tuned"] == found["settings"]
    assert cli("tune", index.location, "--reset").stdout == "The index is back to the default ranking.\n"
    assert index.info()["tuned"] is None
