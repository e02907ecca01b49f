import pytest

from tests.ingest.reading import cited, defined, document
from twinseek import limits
from twinseek.errors import LimitExceeded


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_table_has_a_passage_for_each_row(separator):
    table = 'sku,name\n00123,"Two\nlines"\n\n1E5,Lid'.replace(",", separator)
    assert cited("p.csv", table) == [
        ("p.csv row 2", "sku: 00123 | name: Two lines"),
        ("p.csv row 4", "sku: 1E5 | name: Lid"),
    ]
    assert defined("p.csv", table).keys() == {"00123", "1E5"}


def test_column_names_cannot_multiply_a_file_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_CHARACTERS", 10_000)
    with pytest.raises(LimitExceeded, match="or more characters"):
        document("a.csv", "a" * 1000 + ",b\n" + "1,2\n" * 100)


def test_json_is_cited_by_pointer_and_json_lines_by_line():
    assert cited("a.json", '{\n"version": 2, "items": [{"id": "A1", "size": {"cm": 3}}]}') == [
        ("a.json", "version: 2"),
        ("a.json#/items/0 › items", "items id: A1 size.cm: 3"),
    ]
    assert cited("a.jsonl", '{"id": 1}\n\n{"tags": ["a", "b"]}') == [
        ("a.jsonl line 1", "id: 1"),
        ("a.jsonl line 3", "tags: a, b"),
    ]


def test_a_settings_file_may_have_comments_and_trailing_commas():
    settings = '// top\n{\n "url": "http://a/*b*/,]", /* why */\n "ratio": NaN,\n "list": [1, 2,],\n}'
    assert cited("tsconfig.json", settings) == [("tsconfig.json", "url: http://a/*b*/,] list: 1, 2")]
