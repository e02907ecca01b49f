"""Adding, getting and deleting, on every store."""

from datetime import UTC, date, datetime

import numpy as np
import pytest

from tests.samples import WordEmbedder, corpus, ids
from twinseek import Document, Index, TwinseekError
from twinseek.errors import IndexNotFound, InvalidInput, ModelError, SettingsMismatch

pytestmark = pytest.mark.usefixtures("every_store")


def test_get_gives_what_was_added(new_index):
    metadata = {"big": 2**63 - 1, "x": 1.0, "none": None, "tags": ["a", 1], "in": {"a.b": {"c": True}}, "nul": "a\0b"}
    metadata |= {"day": date(2024, 2, 29), "at": datetime(2024, 1, 2, 3, 4, tzinfo=UTC)}
    odd = ["é" * 512, "a/b?c#d", " ", "nul\0inside", "'; DROP TABLE x; --", "_all", "A", "a", "😀"]
    documents = [Document(id, f"text\0 of\r\n{id} ", f" title {id}", metadata) for id in odd]
    index = new_index(documents)
    assert index.get([*reversed(odd), "absent"]) == documents[::-1]
    assert type(index.get(["a"])[0].metadata["x"]) is float
    assert len(index) == len(odd)
    assert sorted(ids(index.search("text", k=20))) == sorted(odd)


def test_the_last_of_one_id_wins(new_index):
    index = new_index({"id": "a", "text": f"version v{number}x"} for number in range(1500))
    assert [document.text for document in index.get(["a"])] == ["version v1499x"]
    assert (len(index), len(index.search("version"))) == (1, 1)


def test_an_empty_document_is_kept_and_never_matches(new_index):
    index = new_index([{"id": "empty", "metadata": {"a": 1}}, {"id": "full", "text": "kettle"}], WordEmbedder())
    assert (len(index), index.get(["empty"])) == (2, [Document("empty", metadata={"a": 1})])
    assert ids(index.search("empty kettle")) == ["full"]
    assert index.delete(where={"a": 1}) == 1


def test_a_long_document_is_split_and_nothing_is_cut_off(new_index):
    text = " ".join(f"Sentence number w{number}z stands here." for number in range(300))
    index = new_index([{"id": "long", "title": "Ledger", "text": text}], WordEmbedder(), passage_size=64)
    hits = sorted(index.search("sentence", k=1000), key=lambda hit: hit.position)
    assert len(hits) > 10
    assert " ".join(hit.text for hit in hits).split() == text.split()
    assert "w299z" in index.search("w299z")[0].text
    index.add([{"id": "long", "text": "shrunk"}])
    assert [hit.text for hit in index.search("w299z sentence")] == ["shrunk"]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"text": "x", "vector": [1, 0]}, "no 'id'"),
        ({"id": "", "vector": [1, 0]}, "not empty"),
        ({"id": "x" * 1025, "vector": [1, 0]}, "bytes in the id"),
        ({"id": "x", "text": 5, "vector": [1, 0]}, "must be a string"),
        ({"id": "x", "text": "\ud800", "vector": [1, 0]}, "surrogate"),
        ({"id": "x", "vector": [1, 0, 0]}, "3 numbers"),
        ({"id": "x", "vector": [1, float("nan")]}, "NaN"),
        ({"id": "x", "vector": [0, 0]}, "all zeros"),
        ({"id": "x", "text": "no vector"}, "has no vector"),
        ({"id": "x", "vector": [1, 0], "metadata": {"a": object()}}, "is a object"),
        ({"id": "x", "vector": [1, 0], "team": "a"}, "under 'metadata'"),
    ],
)
def test_one_bad_document_changes_nothing(new_index, bad, cause):
    index = new_index([{"id": "a", "text": "old", "vector": [1, 0]}])
    with pytest.raises(InvalidInput, match=cause):
        index.add([{"id": "a", "text": "new", "vector": [0, 1]}, bad])
    assert (len(index), index.get(["a"])[0].text) == (1, "old")


def test_a_retry_and_unchanged_text_are_not_embedded_again(new_index):
    model = WordEmbedder()
    index = new_index(model=model)
    documents = [{"id": str(number), "text": f"note {number}"} for number in range(1100)]

    def interrupted():
        yield from documents
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.add(interrupted())
    assert len(index) == 0
    index.add(documents)
    index.add([document | {"metadata": {"seen": True}} for document in documents[:50]])
    assert sorted(model.embedded) == sorted(document["text"] for document in documents)


def test_vectors_of_any_float_type_are_compared_by_cosine(new_index):
    vectors = {"a": np.array([100, 1], np.float16), "b": [0.001, 0.001], "c": np.array([0.0, 3.0])}
    index = new_index({"id": id, "vector": vector} for id, vector in vectors.items())
    hits = index.search("", vector=[5, 5], mode="dense")
    assert ids(hits) == ["b", "a", "c"]
    assert hits[0].score == pytest.approx(1, abs=1e-3)


def test_delete(new_index):
    index = new_index(corpus(30))
    assert (index.delete([]), index.delete(["absent"]), index.delete(where={"group": "none"})) == (0, 0, 0)
    for arguments in [{}, {"ids": "d1"}, {"where": {}}, {"where": {"$and": []}}, {"ids": ["d1"], "where": {"a": 1}}]:
        with pytest.raises(InvalidInput):
            index.delete(**arguments)
    assert (index.delete(["d1", "d1", "d2"]), index.delete(where={"number": {"$gte": 5}})) == (2, 25)
    assert sorted(ids(index.search("x", vector=np.ones(16)))) == ["d0", "d3", "d4"]


def test_settings_are_stored_and_others_are_refused(location):
    with pytest.raises(IndexNotFound):
        Index(location, create=False)
    with Index(location, model=WordEmbedder(), language="de") as index:
        index.add([{"id": "a", "text": "Die Häuser"}])
    with Index(location) as index:
        assert ids(index.search("Haus", mode="sparse")) == ["a"]
        with pytest.raises(ModelError, match="give it as model="):
            index.search("Haus")
    with pytest.raises(SettingsMismatch, match=r"'de'.*'fr'"):
        Index(location, language="fr")
    for other in (None, WordEmbedder(seed=1)):
        with pytest.raises(SettingsMismatch, match="WordEmbedder"):
            Index(location, model=other)


def test_drop_removes_only_its_own_index(new_index):
    kept, dropped = new_index(corpus(3)), new_index(corpus(3))
    dropped.drop()
    with pytest.raises(TwinseekError):
        len(dropped)
    with pytest.raises(IndexNotFound):
        Index(dropped.location, create=False)
    assert len(kept) == 3


def test_a_backup_is_an_index_that_ranks_alike(new_index, tmp_path):
    index = new_index(corpus(200))
    index.backup(tmp_path / "copy")
    with Index(tmp_path / "copy") as copy:
        assert (len(copy), copy.check()) == (200, [])
        assert ids(copy.search("badak kolop", vector=np.ones(16))) == ids(
            index.search("badak kolop", vector=np.ones(16))
        )
