import json
import shutil
import signal
import subprocess
import sys
import threading

import pytest


@pytest.fixture
def docs(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "a.md").write_text("# Kettles\n\nDescale monthly.")
    (folder / "b.png").write_text("")
    return folder


def test_sync_prints_what_it_did_and_search_cites_the_file(cli, location, docs):
    assert cli("sync", location, docs, "--model", "none", "--metadata", "team=x", "-v").stdout.splitlines() == [
        "skipped b.png (of an unknown type)",
        "added a.md",
        "docs: 1 added, 0 updated, 0 deleted, 0 unchanged; 1 passage; skipped 1 of an unknown type",
    ]
    assert "a.md#kettles › Kettles" in cli("search", location, "descale", "--where", '{"team": "x"}').stdout
    assert json.loads(cli("sync", location, docs, "--exclude", "*.md", "--json").stdout)["deleted"] == ["a.md"]


def test_a_dry_run_or_a_missing_folder_creates_no_index(cli, tmp_path, docs):
    assert "docs (dry run): 1 added" in cli("sync", tmp_path / "kb", docs, "--dry-run").stdout
    assert "nothing was changed" in cli("sync", tmp_path / "kb", docs, tmp_path / "absent", status=1).stderr
    assert "is not a folder" in cli("sync", tmp_path / "kb", docs / "a.md", status=1).stderr
    assert not (tmp_path / "kb").exists()


def test_a_broken_file_is_named_as_plain_text_and_sets_the_status(cli, location, docs):
    (docs / "\x1b[2J.pdf").write_text("no")
    result = cli("sync", location, docs, "--model", "none", status=1)
    assert result.stderr == "docs/\ufffd[2J.pdf failed: it is damaged or no PDF; export it anew\n"
    assert "1 added" in result.stdout


def test_a_name_that_is_not_utf8_is_reported(cli, location, docs):
    (docs / "\udcff.md").write_text("word")
    result = cli("sync", location, docs, "--model", "none", "--json", status=1)
    assert list(json.loads(result.stdout)["failed"].values()) == ["its path is too long or is not UTF-8; rename it"]


def test_watching_follows_edits_and_outlives_the_folder(location, docs):
    command = [sys.executable, "-m", "twinseek.cli", "sync", location, docs, "--model", "none", "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watcher:
        (deadline := threading.Timer(120, watcher.kill)).start()

        def says(words):
            return any(words in line for line in watcher.stdout)

        try:
            assert says("added a.md")
            (docs / "c.txt").write_text("new")
            assert says("added c.txt")
            shutil.move(docs, away := docs.with_name("away"))
            assert says("nothing was changed")
            (away / "a.md").unlink()
            shutil.move(away, docs)
            assert says("deleted a.md")
            watcher.send_signal(signal.SIGINT)
            assert watcher.wait() == 0
        finally:
            deadline.cancel()
            watcher.kill()
