import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzz import LABEL_PIECES, LABEL_SUFFIXES, check_labels
from twinseek.errors import InvalidInput, LimitExceeded
from twinseek.evaluation import labels
from twinseek.evaluation.labels import read_labels

JUDGED = {"café hours": {"a": 1, "b": 1}, "PAY-4021": {"7": 1}}
ROWS = "café hours,a\ncafé hours,b\nPAY-4021,7\n"
RECORDS = [{"query": "café hours", "relevant": ["a", "b"]}, {"query": "PAY-4021", "relevant": 7}]
GRADED = {"1": ("wing flutter", {"a": 2, "b": 0}), "51": ("heat & shock, at Mach 5", {"7": 1})}
QUERIES = "1\twing flutter\n51\theat & shock, at Mach 5\n"
QRELS = "1 0 a 2\n1 0 b 0\n51 0 7 1\n"


@pytest.fixture
def file(tmp_path):
    def file(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return file


def by_text(*sources):
    return {query.text: query.grades for query in read_labels(*sources).queries}


def by_id(*sources):
    return {query.id: (query.text, query.grades) for query in read_labels(*sources).queries}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "query,relevant\n" + ROWS),
        ("a.csv", ("Question;Relevant IDs\r\n" + ROWS.replace(",", ";")).encode("utf-8-sig")),
        ("a.txt", ("query\tdoc_id\n" + ROWS.replace(",", "\t")).encode("utf-16")),
        ("a.csv", "Our labels,\n,\nquery,relevant\n" + ROWS + ",\nquery,relevant\n"),
        ("a.csv", "query,relevant,notes\n" + ROWS + "not judged yet,,ask support\n"),
        ("a.csv", "query,document,relevant\ncafé hours,a,no\ncafé hours,b,TRUE\nPAY-4021,7,1.0\ncafé hours,a,yes"),
        ("a.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
        ("a.json", json.dumps({"labels": RECORDS}, indent=1)),
        ("a.json", json.dumps(JUDGED)),
        ("a", json.dumps(RECORDS)),
    ],
)
def test_one_file_of_labels(file, name, content):
    assert by_text(file(name, content)) == JUDGED


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["How to fill this in"])
    sheet = book.create_sheet()
    for row in [["Query", "Relevant"], ["café hours", "a"], ["café hours", "b"], ["PAY-4021", 7]]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert by_text(tmp_path / "a.xlsx") == JUDGED


@pytest.mark.parametrize(
    "source",
    [
        JUDGED,
        RECORDS,
        [("café hours", {"a", "b"}), ("PAY-4021", np.array([7]))],
        {"café hours": [Path("a"), "b"], "PAY-4021": "7"},
    ],
)
def test_labels_as_python_values(source):
    assert by_text(source) == by_text(None, source) == JUDGED


def test_tags_ids_and_guarded_formulas(file):
    [query] = read_labels(file("a.csv", "id,query,relevant,tags\nx,'--dry-run,a,Flags; CLI\nx,--dry-run,b,ops")).queries
    assert (query.id, query.text, query.relevant, query.tags) == ("x", "--dry-run", ["a", "b"], ("flags", "cli", "ops"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.tsv", QUERIES),
        ("q.tsv", "Test topics\t\n\n" + QUERIES.replace("1\t", "1.0\t")),
        ("q.txt", QUERIES.replace("\t", " ").replace("flutter", "flutter ")),
        ("q.csv", 'text,qid\nwing flutter,1\n"heat & shock, at Mach 5",51'),
        ("q.jsonl", '{"_id": "1", "text": "wing flutter"}\n{"_id": 51, "text": "heat & shock, at Mach 5"}'),
        ("q.json", '{"1": "wing flutter", "51": "heat & shock, at Mach 5"}'),
        (
            "topics.51",
            "<top>\n<num> Number: 001\n<title> Topic: wing\nflutter\n<desc> Description:\nmore\n</top>\n"
            "<top>\n<num> Number: 051\n<title> heat & shock, at Mach 5\n</top>",
        ),
        (
            "topics.xml",
            '<topics><topic number="1"><query>wing flutter</query></topic>'
            '<topic number="51"><query>heat &amp; shock, at Mach 5</query></topic></topics>',
        ),
    ],
)
def test_files_of_queries(file, name, content):
    assert by_id(file(name, content), file("qrels", QRELS)) == GRADED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("qrels.txt", "# round 1\n1\tQ0  a 2\n\n1 0 b -1\n51 0 7 1"),
        ("test.tsv", "query-id\tcorpus-id\tscore\n1\ta\t2\n1\tb\t0\n51\t7\t1\n"),
        ("test.tsv", "1\ta\t2\n1\tb\t0\n51\t7\t1\n"),
        ("a.csv", "Relevance;DocID;QID\n2E+00;a;1\n0,0;b;1\n1,0;7;51"),
        ("a.json", '{"1": {"a": 2, "b": 0}, "51": ["7"]}'),
        (
            "a.jsonl",
            "\n".join(
                json.dumps({"query-id": q, "corpus-id": d, "score": g})
                for q, d, g in [(1, "a", 2.0), (1, "b", 0), (51, 7, 1)]
            ),
        ),
    ],
)
def test_files_of_qrels(file, name, content):
    assert by_id(file("q.tsv", QUERIES), file(name, content)) == GRADED


def test_a_beir_folder_and_what_is_left_out(file, tmp_path):
    file("queries.jsonl", '{"_id": "1", "text": "a", "metadata": {"tags": ["x"]}}\n{"_id": "2", "text": "b"}')
    file("qrels/test.tsv", "query-id\tcorpus-id\tscore\n1\td\t1\n9\td\t1\n")
    found = read_labels(tmp_path)
    assert ([query.tags for query in found.queries], found.unjudged, found.unknown) == ([("x",)], 1, ["9"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", ROWS, "a.csv: it starts with 'café hours', 'a'; name the fields query and relevant"),
        ("a.csv", "query,relevant\nx,a\nwell, why?,b\ny,c\n", "line 3 has more than 2 cells"),
        ("a.csv", "query,relevant\nx,a\n,b\n", "line 3: the query is empty"),
        ("a.csv", "query,relevant,grade\nx,a,0.5\n", "line 2: '0.5' is no grade"),
        ("a.csv", "query,document,relevant\nx,a,yes\nx,b,\n", "line 3: '' is no grade"),
        ("a.csv", "query,relevant,Relevant\nx,a,b\n", "two columns are named 'relevant'"),
        ("a.csv", "query,relevant\nx,\n", "no query is judged"),
        ("a.jsonl", '{"_id": "1", "text": "x"}', "line 1 has no 'relevant' .* apart as qrels"),
        ("a.jsonl", '{"query": "x", "relevant": "a"}\n{"query": ', "line 2 is not JSON"),
        ("a.jsonl", '{"query": "x", "relevant": [["a"]]}', "line 1: an id must be a string"),
        ("a.jsonl", '{"query": ["x"], "relevant": "a"}', "line 1: a query is a string"),
    ],
)
def test_bad_labels_name_their_place(file, name, content, message):
    with pytest.raises(InvalidInput, match=message):
        read_labels(file(name, content))


@pytest.mark.parametrize(
    ("queries", "qrels", "message"),
    [
        (QUERIES + "1\tanother\n", QRELS, "line 3: the id '1' belongs to an earlier query"),
        (QUERIES, "q1 0 a 1\n", "queries such as 'q1', which the queries lack"),
        (QUERIES, QRELS + "51 0 8\n", "line 4 has fewer than 4 cells"),
        ("<top><num>1</top>", QRELS, "topic 1 lacks"),
    ],
)
def test_bad_pairs_of_files(file, queries, qrels, message):
    with pytest.raises(InvalidInput, match=message):
        read_labels(file("q.txt", queries), file("r.txt", qrels))


def test_an_absent_file_and_too_many_queries(tmp_path, monkeypatch):
    with pytest.raises(InvalidInput, match=r"none\.csv: it cannot be read"):
        read_labels(tmp_path / "none.csv")
    monkeypatch.setattr(labels, "MOST_QUERIES", 1)
    with pytest.raises(LimitExceeded, match="2 or more judged queries"):
        read_labels(JUDGED)


@given(st.lists(st.sampled_from(LABEL_PIECES), max_size=12), st.sampled_from(LABEL_SUFFIXES))
def test_any_file_is_read_or_refused(pieces, suffix):
    check_labels("".join(pieces).encode(), suffix)
