"""An index that an earlier version stored opens whole. `format-1/` is never written again."""

import shutil
from datetime import date
from pathlib import Path

import pytest

from tests.conftest import MINILM
from tests.samples import ids
from twinseek import Index

STORED = Path(__file__).parent / "format-1"


@pytest.fixture(params=["with its segment", "without"])
def index(request, tmp_path):
    shutil.copytree(STORED, tmp_path / "kb")
    if request.param == "without":
        next((tmp_path / "kb").glob("*.segment")).unlink()
    with Index(tmp_path / "kb", create=False) as index:
        index.search("a first search rebuilds what is derived")
        yield index
        assert index.check() == []


def test_documents_and_settings(index):
    assert index.info().items() >= {"documents": 7, "model": MINILM, "dimensions": 384, "language": "en"}.items()
    assert index.info()["tuned"]["depth"] == 50
    [note] = index.get(["nöte\0", "deleted"])
    assert (note.title, note.text) == ("Note", "Written after the segment, about ZX-81.")
    assert note.metadata == {"day": date(2027, 1, 4), "big": 2**63 - 1, "nested": {"tags": ["a", None, 1.5]}}


def test_searching_and_writing(index):
    assert str(index.search("PAY-4021")[0].citation).endswith("Expired authorizations")
    assert index.search("coffee maker flashing", mode="dense")[0].id == "handbook/appliances.md"
    assert ids(index.search("zx81", where={"day": {"$gte": "2027-01-01"}})) == ["nöte\0"]
    assert not index.search("obsolete", mode="sparse")
    index.add([{"id": "new", "text": "Added by a later version."}])
    index.compact()
    assert index.search("later version")[0].id == "new"
