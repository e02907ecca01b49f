"""A scoped view can neither see nor change anything outside its filter."""

import pytest

from tests.samples import WordEmbedder, ids
from twinseek.errors import InvalidInput, OutOfScope


@pytest.fixture
def index(every_store, new_index):
    return new_index(
        [
            {"id": "ours", "text": "quarterly report", "metadata": {"tenant": "a", "kind": "report"}},
            {"id": "theirs", "text": "quarterly takeover", "metadata": {"tenant": "b", "kind": "report"}},
        ],
        WordEmbedder(),
    )


@pytest.fixture
def view(index):
    return index.scoped({"tenant": "a"})


def test_reads_stay_inside(index, view):
    assert (len(view), view.info()["documents"], ids(view.get(["ours", "theirs"]))) == (1, 1, ["ours"])
    assert ids(view.search("quarterly takeover")) == ["ours"]
    assert view.search("quarterly", where={"$or": [{"tenant": "b"}]}) == []
    assert view.scoped({"tenant": "b"}).search("quarterly") == []
    assert (view.search("takeovr").corrections, index.search("takeovr").corrections) == ({}, {"takeovr": "takeover"})


def test_writes_stay_inside(index, view):
    for document in ({"id": "theirs", "metadata": {"tenant": "a"}}, {"id": "new", "metadata": {"tenant": "b"}}):
        with pytest.raises(OutOfScope):
            view.add([{"id": "fine", "text": "x", "metadata": {"tenant": "a"}}, document | {"text": "x"}])
    assert (view.delete(["theirs"]), view.delete(where={"kind": "report"})) == (0, 1)
    assert [document.text for document in index.get(["ours", "theirs", "fine", "new"])] == ["quarterly takeover"]


def test_a_view_cannot_act_on_the_whole(index, view, tmp_path):
    for verb in (view.drop, view.compact, view.check, lambda: view.backup(tmp_path / "b"), lambda: view.sync(tmp_path)):
        with pytest.raises(OutOfScope):
            verb()
    with pytest.raises(InvalidInput):
        index.scoped({})
    view.close()
    assert len(index) == 2
