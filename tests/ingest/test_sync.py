import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conftest import MINILM
from twinseek import Index, limits
from twinseek.errors import InvalidInput
from twinseek.ingest import pipeline

PATHS = st.sampled_from(["a.txt", "b.md", "c/a.txt", "c/d/é f.txt"])
GUIDE = "# Guide\n\n## Kettles\n\nDescale monthly.\n\n## Lids\n\nRinse weekly.\n"


class Counting:
    """An embedder that remembers its texts, and fails once it has seen `most`."""

    def __init__(self, most=float("inf")):
        self.texts, self.most = [], most

    def embed_queries(self, texts):
        return np.array([[1.0, len(text)] for text in texts])

    def embed_documents(self, texts):
        if len(self.texts) >= self.most:
            raise KeyboardInterrupt
        self.texts += texts
        return self.embed_queries(texts)


@pytest.fixture
def docs(tmp_path):
    return tmp_path / "docs"


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def held(index):
    with index.store.snapshot() as snapshot:
        return {record.id: record.text.strip() for batch in snapshot.scan() for record in batch.documents}


def test_each_kind_of_change_leaves_nothing_stale_and_embeds_only_what_is_new(every_store, new_index, docs):
    index = new_index(model=(model := Counting()))
    write(docs, {"guide.md": GUIDE, "a/old.txt": "Gaskets wear.", "gone.txt": "Obsolete."})
    assert index.sync(docs).added == ["a/old.txt", "gone.txt", "guide.md"]
    model.texts.clear()
    write(docs, {"guide.md": GUIDE.partition("## Lids")[0], "new.txt": "Filters clog."})
    (docs / "a/old.txt").rename(docs / "moved.txt")
    (docs / "gone.txt").unlink()
    report = index.sync(docs)
    assert str(report) == "docs: 2 added, 1 updated, 2 deleted, 0 unchanged; embedded 1 of 3 passages"
    assert model.texts == ["Filters clog."]
    assert held(index).keys() == {"docs/guide.md", "docs/moved.txt", "docs/new.txt"}
    assert not index.search("obsolete rinse", mode="sparse")
    assert index.sync(docs).unchanged == 3


@settings(max_examples=15)
@given(st.lists(st.dictionaries(PATHS, st.sampled_from(["", "x", "y"])), max_size=5))
def test_the_index_matches_the_folder_after_any_history(tmp_path_factory, states):
    home = tmp_path_factory.mktemp("history")
    with Index(home / "kb", model=None) as index:
        for files in states:
            shutil.rmtree(home / "d", ignore_errors=True)
            (home / "d").mkdir()
            index.sync(write(home / "d", files))
            assert held(index) == {f"d/{path}": text for path, text in files.items()}


def test_an_edit_that_keeps_size_and_time_is_seen(new_index, docs):
    index, file = new_index(), write(docs, {"a.txt": "one"}) / "a.txt"
    index.sync(docs)
    before = file.stat()
    file.write_text("two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert index.sync(docs).updated == ["a.txt"]


def test_an_interrupted_sync_resumes(new_index, docs, monkeypatch):
    monkeypatch.setattr(pipeline, "_BATCH_DOCUMENTS", 2)
    index = new_index(model=(model := Counting(most=4)))
    write(docs, {f"{number}.txt": f"Text {number}" for number in range(6)})
    with pytest.raises(KeyboardInterrupt):
        index.sync(docs)
    model.most = 99
    shown = []
    report = index.sync(docs, progress=lambda *state: shown.append(state))
    assert shown[-1] == ("files", 2, 2)
    assert (report.unchanged, len(report.added), len(model.texts)) == (4, 2, 6)


def test_a_dry_run_reports_and_changes_nothing(new_index, docs):
    index = new_index()
    index.sync(write(docs, {"a.txt": "one", "b.txt": "two"}))
    (docs / "a.txt").rename(docs / "c.txt")
    report = index.sync(docs, dry_run=True)
    assert (report.added, report.deleted) == (["c.txt"], ["a.txt"])
    assert held(index).keys() == {"docs/a.txt", "docs/b.txt"}


def test_folders_and_added_documents_share_an_index(every_store, new_index, tmp_path):
    index = new_index([{"id": "docs/mine.txt", "text": "added"}])
    first = write(tmp_path / "one/docs", {"a.txt": "first", "mine.txt": "synced"})
    second = write(tmp_path / "two/docs", {"a.txt": "second"})
    assert "belongs to a document from `add`" in index.sync(first).failed["mine.txt"]
    index.sync(second)
    with pytest.raises(InvalidInput, match="name of another folder"):
        index.sync(second, name="docs")
    shutil.rmtree(first)
    first.mkdir()
    index.sync(first)
    assert held(index) == {"docs/mine.txt": "added", "docs-2/a.txt": "second"}


def test_a_moved_folder_keeps_its_ids(new_index, docs):
    index = new_index()
    index.sync(write(docs, {"a.txt": "one"}))
    assert str(index.sync(docs.rename(docs.with_name("manual")))) == "docs: 0 added, 0 updated, 0 deleted, 1 unchanged"


def test_path_type_time_and_given_metadata_can_be_filtered_on(every_store, new_index, docs):
    index = new_index()
    write(docs, {"hr/a.md": "---\ntype: guide\n---\nword", "b.TXT": "word"})
    os.utime(docs / "b.TXT", (10**9, 10**9))
    index.sync(docs, metadata={"team": "x"})

    def found(where):
        return sorted(hit.id for hit in index.search("word", where=where))

    assert found({"path": {"$prefix": "hr/"}}) == found({"front_matter_type": "guide"}) == ["docs/hr/a.md"]
    assert found({"type": "txt"}) == found({"modified": {"$lt": "2002-01-01"}}) == ["docs/b.TXT"]
    index.sync(docs, metadata={"team": "y"})
    assert (found({"team": "x"}), len(found({"team": "y"}))) == ([], 2)


def test_ignored_hidden_linked_and_own_files_stay_out(tmp_path, docs):
    write(tmp_path, {".git/HEAD": "", ".gitignore": "docs/outer.txt\n", "secret/key.txt": "key"})
    names = ["a.txt", "outer.txt", ".env", ".hid/a.txt", "build/a.txt", "x.log", "sub/y.log", "sub/keep.log", "a.png"]
    write(docs, dict.fromkeys(names, "word") | {".gitignore": "build/\r\n*.log\r\n", "sub/.gitignore": "!keep.log"})
    (docs / "link.txt").symlink_to(tmp_path / "secret/key.txt")
    (docs / "linked").symlink_to(tmp_path / "secret")
    os.mkfifo(docs / "pipe.txt")
    with Index(docs / "kb", model=None) as index:
        write(docs, {"kb/stray.txt": "word"})
        report = index.sync(docs)
        assert index.sync(docs, gitignore=False).added == ["build/a.txt", "outer.txt", "sub/y.log", "x.log"]
    assert report.added == ["a.txt", "sub/keep.log"]
    assert report.skipped["link.txt"] == report.skipped["linked"] == "linked"


@pytest.mark.parametrize(
    ("globs", "paths"),
    [
        ({"include": "*.md"}, ["a.md", "sub/c.md"]),
        ({"include": ["./sub/", "*.odd"]}, ["d.odd", "sub/c.md"]),
        ({"include": "**/*.md", "exclude": "sub"}, ["a.md"]),
        ({"exclude": ["*.md", "!a.md"]}, ["a.md", "b.txt"]),
    ],
)
def test_globs_select_files(new_index, docs, globs, paths):
    write(docs, dict.fromkeys(["a.md", "b.txt", "sub/c.md", "d.odd"], "word"))
    assert new_index().sync(docs, **globs).added == paths


def test_a_missing_or_unreadable_folder_or_a_mistyped_glob_deletes_nothing(new_index, docs, monkeypatch):
    index = new_index()
    index.sync(write(docs, {"a.txt": "one", "sub/b.txt": "two"}))
    with pytest.raises(InvalidInput, match="no file matches"):
        index.sync(docs, include="*.txt,*.md")
    scandir = os.scandir

    def refusing(path):  # permissions do not stop root, as whom tests may run
        if Path(path).name == "sub":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        assert index.sync(docs).failed == {"sub/": "it cannot be listed: Permission denied"}
    shutil.rmtree(docs)
    with pytest.raises(InvalidInput, match="nothing was changed"):
        index.sync(docs)
    assert len(index) == 2


def test_a_drive_that_is_no_longer_mounted_deletes_nothing(new_index, docs, monkeypatch):
    index = new_index()
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: True)
        index.sync(write(docs, {"a.txt": "one"}))
    (docs / "a.txt").unlink()
    with pytest.raises(InvalidInput, match="no longer mounted"):
        index.sync(docs)
    assert len(index) == 1


def test_a_file_that_fails_keeps_its_earlier_version_and_stops_nothing(new_index, docs, monkeypatch):
    index = new_index()
    index.sync(write(docs, {"a.json": '{"a": "one"}', "b.txt": "small"}))
    monkeypatch.setattr(limits, "FILE_BYTES", 50)
    report = index.sync(write(docs, {"a.json": '{"a": ', "b.txt": "large " * 10, "c.pdf": "no", "d.txt": "fine"}))
    assert "not JSON" in report.failed["a.json"]
    assert "past the limit" in report.failed["b.txt"]
    assert "damaged" in report.failed["c.pdf"]
    assert held(index) == {"docs/a.json": "a: one", "docs/b.txt": "small", "docs/d.txt": "fine"}


def test_default_search_puts_a_definition_before_its_mentions(new_index, docs):
    terms = "<dl><dt id=M>max_wal_size (integer)<dd>The most log to keep.<dt id=T>checkpoint_timeout<dd>A wait.</dl>"
    tips = "# Raise max_wal_size\n\nA larger max_wal_size helps. Set max_wal_size and checkpoint_timeout."
    index = new_index(model=MINILM)
    index.sync(write(docs, {"wal.html": f"<h2>Checkpoints</h2><p>Limits.{terms}", "tips.md": tips}))
    for query, anchor in {"max_wal_size": "M", "max wal size": "M", "chekpoint_timeout": "T"}.items():
        assert str(index.search(query)[0].citation) == f"wal.html#{anchor} › Checkpoints"
    assert index.search("chekpoint_timeout").corrections == {"chekpoint_timeout": "checkpoint_timeout"}


def test_an_unchanged_folder_loads_no_model_and_no_reader(new_index, docs):
    index = new_index(model=MINILM)
    index.sync(write(docs, {"guide.md": GUIDE}))
    script = "import sys, twinseek; print(twinseek.Index(sys.argv[1]).sync(sys.argv[2]).unchanged, *sys.modules)"
    unchanged, *modules = subprocess.check_output(
        [sys.executable, "-c", script, index.location, docs], text=True
    ).split()
    assert unchanged == "1"
    assert not {"tokenizers", "openvino", "markdown_it", "numba"} & set(modules)
