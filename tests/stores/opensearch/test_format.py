"""What is stored stays readable, and what is somebody else's stays untouched."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.samples import ids
from twinseek import Index
from twinseek.analysis.analyzer import Analyzer
from twinseek.errors import InvalidInput, SettingsMismatch, StoreError
from twinseek.stores.opensearch.cluster import line
from twinseek.stores.opensearch.layout import FORMAT_VERSION

FORMATS = Path(__file__).parent / "formats"


def restore(cluster, version, claimed=None):
    """Load an index as a release with this format wrote it. These files never change."""
    stored = json.loads((FORMATS / f"{version}.json").read_text("utf-8"))
    stored["index"]["mappings"]["_meta"]["twinseek"]["format"] = claimed or version
    cluster.request("PUT", f"{cluster.path}.twinseek", stored["index"] | {"aliases": {cluster.address.name: {}}})
    assert not cluster.request("POST", f"{cluster.path}/_bulk?refresh", b"".join(map(line, stored["bulk"])))["errors"]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_index_of_each_format_opens(relay, location, version):
    restore(relay.real, version)
    with Index(location, create=False) as index:
        assert (len(index), index.get(["short"])[0].metadata) == (3, {"year": 2024})
        assert ids(index.search("kettle", where={"year": {"$gt": 2000}}, mode="sparse")) == ["short"]
        assert ids(index.search("", vector=[1] + [0] * 23, k=1)) == ["short"]
        [hit] = index.search("toaster", mode="sparse")
        assert (hit.id, hit.title, hit.position) == ("long", "Manual", 1)
        assert index.check(repair=True) == []  # the analyzer has a version of its own
        assert (index.delete(["long"]), index.search("toaster", mode="sparse")) == (1, [])


def test_a_later_format_is_refused(relay, location):
    restore(relay.real, 1, claimed=FORMAT_VERSION + 1)
    try:
        with pytest.raises(StoreError, match="upgrade twinseek"):
            Index(location)
    finally:
        relay.real.request("DELETE", f"{relay.real.path}.twinseek")


@pytest.mark.parametrize(("suffix", "cause"), [("", "not a twinseek index"), (".twinseek", "cannot create")])
def test_somebody_elses_index_is_left_alone(relay, location, suffix, cause):
    path = relay.real.path + suffix
    relay.real.request("PUT", path, {"mappings": {"properties": {"theirs": {"type": "text"}}}})
    try:
        with pytest.raises((InvalidInput, StoreError), match=cause):
            Index(location, model=None)
        assert list(relay.real.request("GET", path)[path[1:]]["mappings"]["properties"]) == ["theirs"]
    finally:
        relay.real.request("DELETE", path)


def test_of_several_creators_one_settles_the_settings(location):
    def create(language):
        try:
            with Index(location, model=None, language=language) as index:
                return index.info()["language"]
        except SettingsMismatch:
            return None

    with ThreadPoolExecutor(4) as pool:
        assert len(list(filter(None, pool.map(create, ["en", "de", "fr", "es"])))) == 1


def test_an_index_whose_creator_died_is_finished_by_the_next(relay, location):
    relay.on("op_type=create", lambda request: (400, {"error": "no"}))
    with pytest.raises(StoreError):
        Index(relay.url, model=None, language="de")
    with Index(location, create=False) as index:
        assert index.info()["language"] == "de"


def test_repair_indexes_again_what_another_analyzer_indexed(new_index, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Analyzer, "passage_tokens", lambda analyzer, passage: analyzer.tokens("other"))
        index = new_index([{"id": "a", "text": "kettle"}])
    assert index.check() == ["1 passages are indexed under other terms than those of their text"]
    assert (index.check(repair=True), ids(index.search("kettle")), index.search("other")) == ([], ["a"], [])
