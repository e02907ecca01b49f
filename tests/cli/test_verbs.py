"""The verbs that read and maintain an index, and what all verbs share."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.samples import corpus

DOCUMENTS = [
    {"id": "kettle", "title": "Kettle", "text": "The KT-1700 boils water.", "metadata": {"year": 2020}},
    {"id": "blender", "title": "", "text": "The BL-900 crushes ice, not water.", "metadata": {"year": 2024}},
]


@pytest.fixture
def kb(new_index):
    return new_index(DOCUMENTS).location


def test_search_highlights_matches_and_names_the_channel(cli, kb):
    output = cli("search", kb, "kt1700", color=True).stdout
    assert re.search(r"1\. .*kettle.*sparse #1", output)
    assert "\x1b[33m\x1b[1mKT-1700\x1b[0m" in output
    assert "No hits" in cli("search", kb, "zzz").stderr
    assert "Searched for crushes" in cli("search", kb, "crushhes").stderr


def test_search_as_json(cli, kb):
    [hit] = json.loads(cli("search", kb, "water", "-k", 5, "--where", '{"year": {"$gt": 2021}}', "--json").stdout)
    assert hit.items() >= (DOCUMENTS[1] | {"citation": "blender", "channels": ["sparse"]}).items()
    assert hit["score"] == hit["stages"]["fusion"]["score"] > 0


def test_a_documents_text_cannot_steer_the_terminal(cli, new_index):
    steering = "\x1b]0;title\x07\x9b2J\u202e"
    kb = new_index([{"id": steering, "title": steering, "text": f"word {steering}"}]).location
    for arguments in (["search", kb, "word"], ["search", kb, "word", "--json"], ["get", kb, steering]):
        assert not re.search("\x1b]|[\x07\x9b\u202e]", cli(*arguments, color=True).output)


def test_get_delete_info_backup_compact_and_drop(cli, kb, tmp_path):
    assert json.loads(cli("get", kb, "kettle").stdout) == DOCUMENTS[0]
    cli("backup", kb, tmp_path / "copy")
    assert "Deleted 1 document." in cli("delete", kb, "--where", '{"year": 2020}').stdout
    assert "kettle" in cli("get", kb, "kettle", status=1).stderr
    cli("compact", kb)
    assert json.loads(cli("info", kb, "--json").stdout)["documents"] == 1
    cli("drop", tmp_path / "copy", input="n\n", status=1)
    assert re.search(r"documents +2", cli("info", tmp_path / "copy").stdout)
    cli("drop", tmp_path / "copy", "--yes")
    assert not (tmp_path / "copy").exists()


def test_check_finds_and_repairs(cli, new_index):
    with new_index(corpus(200)) as index:
        next(Path(index.location).glob("*.segment")).unlink()
    assert "is missing" in cli("check", index.location, status=1).stdout
    assert "sound" in cli("check", index.location, "--repair").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--where", "{year: 1}"], 2, "not JSON"),
        (["--where", '{"year": {"$near": 1}}'], 1, r"unknown filter operator '\$near'"),
        (["--mode", "dense"], 1, "no vectors"),
        (["--model", "sentence-transformers/all-MiniLM-L6-v2"], 1, "None, not .*MiniLM"),
        (["-k", "-1"], 1, "at least 0"),
    ],
)
def test_an_error_is_one_line(cli, kb, arguments, status, cause):
    assert re.fullmatch(f"Error: .*{cause}.*\n", cli("search", kb, "water", *arguments, status=status).output)


def test_reading_creates_no_index(cli, tmp_path):
    assert "no index" in cli("search", tmp_path / "kb", "water", status=1).stderr
    assert not (tmp_path / "kb").exists()


def test_a_flag_beats_a_variable_which_beats_the_file(cli, kb, tmp_path):
    def hits(*arguments, **env):
        return len(json.loads(cli("search", kb, "water", "--json", "--config", file, *arguments, env=env).stdout))

    (file := tmp_path / "twinseek.toml").write_text("k = 2\n[search]\nk = 0\n")
    assert (hits(), hits(TWINSEEK_K="1"), hits("-k", 2, TWINSEEK_K="1")) == (0, 1, 2)
    file.write_text("dpeth = 2")
    assert "unknown setting 'dpeth'" in cli("search", kb, "water", "--config", file, status=2).stderr


def test_import_and_help_load_no_engine():
    script = (
        "import sys, twinseek.cli; twinseek.cli.twinseek(['--help'], standalone_mode=False);"
        "assert not {'numpy', 'numba', 'sqlite3', 'tokenizers'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_rerank_depth_says_how_many_hits_the_reranker_sees(new_index, cli):
    index = new_index([{"id": str(number), "text": f"kettle number {number}"} for number in range(5)])
    hits = json.loads(cli("search", index.location, "kettle", "--rerank", "--rerank-depth", 2, "--json").stdout)
    assert ["rerank" in hit["stages"] for hit in hits] == [True, True, False, False, False]
