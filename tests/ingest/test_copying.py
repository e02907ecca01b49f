"""Copying between stores: exactly, after an interruption, beside a writer, and with a new model."""

import json

import numpy as np
import pytest

from tests.conftest import MINILM
from tests.samples import WORDS, WordEmbedder, corpus, ids
from twinseek import Index
from twinseek.errors import InvalidInput, OutOfScope, SettingsMismatch, StoreError
from twinseek.ingest import copying
from twinseek.stores.protocol import COPYING, Change

QUERY, VECTOR = " ".join(WORDS[:3]), np.ones(16)
TUNED = {"depth": 40}


@pytest.fixture(autouse=True)
def small_commits(monkeypatch):
    monkeypatch.setattr(copying, "_COMMIT", 100)
    monkeypatch.setattr(copying, "_EMBEDDED_COMMIT", 100)


@pytest.fixture
def source(tmp_path):
    with Index(tmp_path / "source", model=None) as index:
        index.add(corpus(350))
        index.store.write(Change(revise=lambda settings: settings | {"tuned": TUNED}))
        yield index


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "guide.md").write_text("# Guide\n\n## Descaling\n\n" + "Fill the kettle with vinegar. " * 60)
    (folder / "fuses.md").write_text("# Fuses\n\nUse a 13 A fuse.\n")
    return folder


def contents(location):
    with Index(location, create=False) as index, index.store.snapshot() as snapshot:
        return snapshot.settings, list(copying._documents(snapshot.scan()))


def stop_at(count):
    def progress(unit, done, total):
        if done >= count:
            raise KeyboardInterrupt

    return progress


def test_there_and_back_changes_nothing(every_store, source, location, tmp_path):
    source.add({"id": id, "text": "odd\0one", "vector": VECTOR} for id in ["é" * 512, "\0", "\uffff", "😀", "Z"])
    assert (source.copy(location).written, len(source)) == (355, 355)
    with Index(location) as copy:
        hits, expected = (index.search(QUERY, vector=VECTOR) for index in (copy, source))
        assert (ids(hits), copy.info()["tuned"]) == (ids(expected), TUNED)
        assert [hit.score for hit in hits] == pytest.approx([hit.score for hit in expected])
        copy.copy(tmp_path / "back")
    assert contents(tmp_path / "back") == contents(location) == contents(source.location)


def test_a_copy_resumes_and_takes_no_other_writes_meanwhile(every_store, source, location):
    with pytest.raises(KeyboardInterrupt):
        source.copy(location, progress=stop_at(300))
    with Index(location) as half:
        done = len(half)
        assert 0 < done < 350
        with pytest.raises(StoreError, match="not finished"):
            half.add(corpus(1, prefix="own"))
        with pytest.raises(InvalidInput, match="unfinished"):
            half.copy(location + "x")
    source.delete(["d0"])
    source.add([{"id": "d1", "text": "changed", "vector": VECTOR}])
    report = source.copy(location)
    assert (report.documents, report.written, report.deleted) == (349, 350 - done + 1, 1)
    assert contents(location) == contents(source.location)


def test_a_synced_folder_stays_synced(every_store, folder, location, tmp_path):
    with Index(tmp_path / "kb", model=WordEmbedder()) as index:
        index.sync(folder)
        index.copy(location)
    with Index(location, model=(model := WordEmbedder())) as copy:
        assert (copy.sync(folder).unchanged, model.embedded) == (2, [])


def test_what_is_written_to_the_source_meanwhile_follows(source, location):
    def write_once(unit, done, total):
        if done == 100 and not source.get(["a0"]):
            source.add(corpus(1, prefix="a"))

    report = source.copy(location, progress=write_once)
    assert (report.documents, report.behind) == (351, False)
    assert contents(location) == contents(source.location)


def test_a_source_that_never_rests_is_copied_as_it_was_at_one_moment(source, location):
    def write_always(unit, done, total):
        source.add(corpus(1, prefix=f"a{len(source)}-"))

    report = source.copy(location, progress=write_always)
    assert report.behind
    assert len(contents(location)[1]) == report.documents < len(source)


def test_a_store_that_loses_a_document_fails_the_verification(source, location, monkeypatch):
    write = copying._Copy._write
    monkeypatch.setattr(copying._Copy, "_write", lambda self, run: write(self, [d for d in run if d.record.id != "d7"]))
    with pytest.raises(StoreError, match="still differs from the source at 'd7'"):
        source.copy(location)
    assert contents(location)[0][COPYING]


def test_an_index_with_its_own_documents_is_changed_only_on_request(source, location):
    source.copy(location)
    assert source.copy(location).written == source.copy(source.location).written == 0
    with Index(location) as copy:
        copy.add(corpus(1, prefix="own"))
        with pytest.raises(InvalidInput, match="--update"):
            source.copy(location)
        assert len(copy) == 351
        report = source.copy(location, update=True)
        assert (report.written, report.deleted, len(copy)) == (0, 1, 350)


def test_other_settings_are_refused_even_with_update(source, new_index):
    for other in (new_index(language="de"), new_index(corpus(2, dimensions=3)), new_index(model=WordEmbedder())):
        before = contents(other.location)
        with pytest.raises(SettingsMismatch, match="new location"):
            source.copy(other.location, update=True)
        assert contents(other.location) == before


def test_an_index_that_never_had_a_passage_does_not_empty_another(source, new_index):
    with pytest.raises(SettingsMismatch, match="dimensions"):
        new_index().copy(source.location, update=True)
    assert len(source) == 350


def test_a_view_cannot_be_copied_and_a_new_size_needs_a_model(source, location):
    with pytest.raises(OutOfScope):
        source.scoped({"group": "g1"}).copy(location)
    with pytest.raises(InvalidInput, match="give a model"):
        source.copy(location, passage_size=64)


def test_a_new_model_embeds_each_text_once_across_an_interruption(every_store, source, location):
    model = WordEmbedder(seed=1)
    with pytest.raises(KeyboardInterrupt):
        source.copy(location, model=model, progress=stop_at(200))
    with pytest.raises(SettingsMismatch):
        source.copy(location, model=WordEmbedder(seed=2))
    report = source.copy(location, model=model)
    assert sorted(model.embedded) == sorted({document["text"] for document in corpus(350)})
    with Index(location, model=model) as copy:
        assert (report.tuning_dropped, copy.info()["tuned"], copy.info()["dimensions"]) == (True, None, 24)
        [document] = copy.get(["d9"])
        assert ([document], copy.search(document.text, mode="dense")[0].id) == (source.get(["d9"]), "d9")
    assert source.info()["dimensions"] == 16


def test_a_new_model_keeps_citations_and_cuts_to_its_size(folder, new_index, location):
    index = new_index(model=WordEmbedder())
    index.sync(folder)
    index.copy(location, model=WordEmbedder(seed=1), passage_size=64)
    with Index(location, model=WordEmbedder(seed=1)) as copy:
        before, after = (each.search("vinegar", k=99, mode="sparse") for each in (index, copy))
        assert len(after) > len(before)
        assert {str(hit.citation) for hit in after} == {str(hit.citation) for hit in before}
        assert copy.sync(folder).unchanged == 2


def test_a_new_language_keeps_the_vectors(new_index, location):
    new_index([{"id": "a", "text": "Die Häuser", "vector": [1, 0]}]).copy(location, language="de")
    with Index(location) as copy:
        assert (ids(copy.search("Haus", mode="sparse")), copy.info()["dimensions"]) == (["a"], 2)


def test_an_empty_index_and_one_of_empty_documents(new_index, new_location):
    for documents in ([], [{"id": "a"}]):
        index, location = new_index(documents), new_location()
        assert index.copy(location).documents == len(documents)
        assert contents(location) == contents(index.location)


def test_the_command(cli, source, new_location, monkeypatch):
    monkeypatch.setenv("TWINSEEK_MODEL", "meant/for-other-verbs")
    assert "350 documents, verified; 350 written" in cli("copy", source.location, new_location()).stdout
    keywords_only = json.loads(cli("copy", source.location, new_location(), "--model", "none", "--json").stdout)
    assert contents(keywords_only["target"])[0]["dimensions"] == 0
    source.delete(where={"number": {"$gte": 3}})
    result = cli("copy", source.location, new_location(), "--model", MINILM)
    assert ("3 passages embedded" in result.stdout, "Run tune" in result.stderr) == (True, True)
    assert "no index" in cli("copy", new_location(), new_location(), status=1).stderr
