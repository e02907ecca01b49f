import json

import pytest

from tests.conftest import MINILM
from twinseek import Document, Index
from twinseek.ingest import adding


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def stored(location, *ids):
    with Index(location, create=False) as index:
        return len(index), [document.to_dict() for document in index.get(ids)]


def test_records_come_from_files_and_standard_input(cli, location, tmp_path):
    (tmp_path / "a.jsonl").write_text(lines({"_id": "a", "title": "T", "text": "one", "year": 2026}))
    result = cli("add", location, tmp_path / "a.jsonl", "-", "--model", MINILM, input=lines({"id": "b", "text": "two"}))
    assert result.stdout == "Added 2 documents (2 passages, 2 embedded).\n"
    assert stored(location, "a") == (2, [{"id": "a", "title": "T", "text": "one", "metadata": {"year": 2026}}])
    again = cli("add", location, "--json", input=lines({"id": "b", "text": "two"}))
    assert json.loads(again.stdout) == {"documents": 1, "passages": 1, "embedded": 0}


def test_a_table_is_added_by_its_named_columns(cli, location):
    fields = "--id", "sku", "--text", "name,description", "--metadata", "shop=7", "--metadata", '{"year": 2026}'
    cli("add", location, *fields, "--model", "none", input="sku;name;description;price\n00123;Lid;Steel;4,50\n")
    [document] = stored(location, "00123")[1]
    assert (document["text"], document["metadata"]) == ("Lid\nSteel", {"price": 4.5, "shop": "7", "year": 2026})


def test_a_long_input_is_committed_in_batches_and_the_last_of_an_id_stays(cli, location, monkeypatch):
    monkeypatch.setattr(adding, "_COMMIT_SECONDS", 0)
    monkeypatch.setattr(adding, "_IN_MEMORY", 100)
    records = [{"id": number % 150, "text": f"v{number}"} for number in range(200)]
    result = cli("add", location, "--model", "none", input=lines(*records))
    assert "Added 150 documents" in result.stdout
    assert "50 records had the id of a later one" in result.stderr
    count, [document] = stored(location, "0")
    assert (count, document["text"]) == (150, "v150")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("{oops", " is not JSON"),
        ('{"text": "a"}', ": there is no 'id'"),
        ('{"id": "z", "vector": [1, 2, 3]}', ": the vector has 3 numbers"),
        ('{"id": "z", "vector": [1, NaN]}', ": the vector holds NaN"),
        ('{"id": "z", "vector": [0, 0]}', ": the vector is all zeros"),
        ('{"id": "z", "text": "a"}', ": it has no vector"),
        ('{"id": "z", "vector": [1, 0], "a": ' + "[" * 40 + "]" * 40 + "}", ": 33 levels of nested metadata"),
    ],
    ids=range(7),
)
def test_a_bad_last_line_is_named_and_nothing_changes(cli, location, monkeypatch, bad, cause):
    monkeypatch.setattr(adding, "_COMMIT_SECONDS", 0)
    cli("add", location, "--model", "none", input=lines({"id": "first", "vector": [1, 0]}))
    good = lines(*({"id": number, "vector": [0, 1]} for number in range(200)))
    [error] = cli("add", location, input=good + bad, status=1).stderr.splitlines()
    assert f"standard input: line 201{cause}" in error
    assert stored(location)[0] == 1


@pytest.mark.parametrize("arguments", [(), ("--model", MINILM)])
def test_vectors_that_the_index_cannot_hold_are_refused(cli, location, arguments):
    if not arguments:
        cli("add", location, "--model", "none", input=lines({"id": "first", "text": "no vector"}))
    result = cli("add", location, *arguments, input=lines({"id": "a", "vector": [1, 0]}), status=1)
    assert "line 1: the vector has 2 numbers, but those of the index have" in result.stderr


def test_a_record_with_nothing_to_search_is_kept_and_reported(cli, location):
    result = cli("add", location, "--model", "none", input=lines({"id": 1, "text": "a"}, {"id": 2, "body": "b"}))
    assert "1 record had no text" in result.stderr
    assert stored(location)[0] == 2


def test_bad_input_creates_no_index(cli, tmp_path):
    assert "No such file" in cli("add", tmp_path / "kb", tmp_path / "absent.jsonl", status=1).stderr
    assert "use `sync`" in cli("add", tmp_path / "kb", tmp_path, status=1).stderr
    assert not (tmp_path / "kb").exists()


def test_progress_has_a_total_to_tell_the_time_left(new_index):
    reports, records = [], adding.CheckedRecords()
    records.take(("line 1", Document(id, "text")) for id in "abc")
    records.write(new_index().writer, lambda *report: reports.append(report))
    records.close()
    assert reports[-1] == ("documents", 3, 3)
