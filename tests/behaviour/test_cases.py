"""The cases in cases.jsonl. A step adds, deletes, or searches and states the first id, all in order, or their set."""

import json
import math
from pathlib import Path

import pytest

from twinseek import Index

CASES = list(map(json.loads, (Path(__file__).parents[1] / "cases.jsonl").read_text("utf-8").splitlines()))


@pytest.mark.parametrize("settled", [False, True], ids=["fresh", "compacted"])
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(every_store, location, case, settled):
    index = Index(location, model=None)
    for step in case["steps"]:
        if "search" in step:
            hits = index.search(**step["search"])
            ids = [hit.id for hit in hits]
            assert all(math.isfinite(hit.score) for hit in hits)
            assert ids == step.get("ids", ids), step
            assert sorted(ids) == sorted(step.get("set", ids)), step
            if "first" in step:
                assert ids[:1] == [step["first"]], step
                assert all(hit.score < hits[0].score for hit in hits[1:]), step
            continue
        index.add(step["add"]) if "add" in step else index.delete(**step["delete"])
        if settled:
            index.compact()
            index.close()
            index = Index(location)
    index.close()
