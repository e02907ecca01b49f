import json

import pytest


@pytest.fixture
def index(new_index):
    return new_index([{"id": "a\n\x1b[2J", "text": "vault vault"}, {"id": "b", "text": "A vault with a door"}])


def test_the_report_has_the_scores_and_the_verdict(index, cli):
    lines = cli("explain", index.location, "vault", "-k", 1, "--id", "b").stdout.splitlines()
    score = index.search("vault")[0].score
    assert lines[0] == "Terms: vault (in 2)"
    assert lines[3:5] == [" 1. a \ufffd[2J", f"    score   {score:.4f} = +{score:.4f} sparse"]
    assert lines[-1] == "b: it ranks 2, and is cut at k=1: its sparse rank is 2."


def test_json_is_what_the_library_gives(index, cli):
    shown = json.loads(cli("explain", index.location, "door", "--id", "b", "--where", '{"x": 1}', "--json").stdout)
    assert shown | {"seconds": 0} == index.explain("door", "b", where={"x": 1}).to_dict() | {"seconds": 0}
    assert shown["expected"]["clause"] == {"x": 1}
