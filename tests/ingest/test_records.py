import json
from datetime import date

import pytest

from tests.ingest.office import saved, workbook
from twinseek.errors import InvalidInput
from twinseek.ingest.records import read_records

TABLE = """sku,name,price,stock,since,zip,active
00123,"Café kettle, steel",1249.5,1200,2024-03-15,01067,true
1E5,Lid,24.5,7,2024-01-02,80331,false
"""
RECORDS = [
    (
        "00123",
        "Café kettle, steel",
        {"price": 1249.5, "stock": 1200, "since": "2024-03-15", "zip": "01067", "active": True},
    ),
    ("1E5", "Lid", {"price": 24.5, "stock": 7, "since": "2024-01-02", "zip": "80331", "active": False}),
]
GERMAN = """sku;name;price;stock;since;zip;active
00123;Café kettle, steel;1.249,50 €;1.200;15.03.2024;01067;TRUE
1E5;Lid;24,50 €;7;02.01.2024;80331;FALSE
"""


@pytest.fixture
def notices():
    return []


@pytest.fixture
def read(tmp_path, notices):
    def read(name, content, **fields):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        documents = read_records(tmp_path / name, notice=notices.append, **fields)
        return [(document.id, document.text, document.metadata) for document in documents]

    return read


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.encode("cp1252"),
        GERMAN,
        GERMAN.replace(";", "\t").encode("utf-16"),
        "sep=;\n" + GERMAN,
        "Price list\nExported,today\n\n" + TABLE + ",,,,,,\nTotal,,1274,1207,,,\n",
        TABLE.replace("sku,name", " SKU , Name"),
        TABLE.replace("1249.5,1200", '"$1,249.50","1,200"')
        .replace("2024-03-15", "3/15/2024")
        .replace("2024-01-02", "1/2/2024"),
        f"```csv\n{TABLE}```\n",
    ],
    ids=range(10),
)
def test_a_table_gives_the_same_records_however_it_was_saved(read, content):
    assert read("p.csv", content, id="sku", text="name") == RECORDS


def test_a_workbook_gives_the_same_records(read, notices):
    rows = [
        [id, name, *(fields | {"since": date.fromisoformat(fields["since"])}).values()] for id, name, fields in RECORDS
    ]
    book = workbook(About=[["Made by hand"]], Parts=[TABLE.split()[0].split(","), *rows])
    assert read("p.xlsx", saved(book), id="sku", text="name") == RECORDS
    assert "sheet About is left out" in notices[0]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1E5", "2E3"], ["1E5", "2E3"]),
        (["00123", "456"], ["00123", "456"]),
        (["12", "34", "A7"], ["12", "34", "A7"]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["1.5", "n/a", "(2)"], [1.5, None, -2]),
        (["1", "2", "on request"], [1, 2, "on request"]),
        (["NA", "EU"], ["NA", "EU"]),
    ],
)
def test_a_column_is_typed_as_a_whole_and_identifiers_stay_text(read, cells, values):
    table = "id,text,value\n" + "".join(f"{number},a,{cell}\n" for number, cell in enumerate(cells))
    assert [metadata.get("value") for _, _, metadata in read("a.csv", table)] == values


def test_versions_are_not_numbers(read):
    assert read("a.csv", "id,text,Version,price\n1,a,3.10,3.10") == [("1", "a", {"Version": "3.10", "price": 3.1})]


@pytest.mark.parametrize("cell", ["01/02/2024", "1,234"])
def test_an_ambiguous_column_stays_text_and_is_reported(read, notices, cell):
    assert read("a.csv", f'id,text,value\n1,a,"{cell}"\n') == [("1", "a", {"value": cell})]
    assert f"{cell!r} could be" in notices[0]


@pytest.mark.parametrize(
    "form",
    [
        lambda lines: "\n".join(lines),
        lambda lines: "\r\n\r\n".join(["", *lines]).encode("utf-16"),
        lambda lines: "\n".join(["// exported", *(line[:-1] + ",}" for line in lines)]),
        lambda lines: "\n".join(lines).replace("null", "NaN"),
        lambda lines: "[" + ",\n".join(lines) + "]",
        lambda lines: '{"count": 2, "items": [' + ",".join(lines) + "]}",
    ],
)
def test_json_gives_the_same_records_in_each_form(read, form):
    records = [{"_id": 7, "text": "é", "metadata": {"a": None}, "b": "01"}, {"ID": "x", "Text": ["p", "q"]}]
    assert read("a.json", form(list(map(json.dumps, records)))) == [
        ("7", "é", {"a": None, "b": "01"}),
        ("x", "p\nq", {}),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"id": 1, "text": "a"}\n{"id": 2', "a.jsonl: line 2 is not JSON"),
        ("a.jsonl", '{"id": 1\n{"id": 2}', "line 2 is not JSON|line 1 is not JSON"),
        ("a.jsonl", b'{"id": 1}\n{"id": "\xe9"}', "line 2 is not UTF-8"),
        ("a.jsonl", '{"id": 1}\n{"text": "a"}', "line 2: there is no 'id' among 'text'"),
        ("a.jsonl", '{"id": 1}\n"words"', "line 2: a record is a JSON object"),
        ("a.jsonl", '{"id": 1, "body": "a"}', "no 'text' among 'id', 'body'; name the field with --text"),
        ("a.json", '[{"id": 1},\n{"id": true}]', "record 2: an id must be a string"),
        ("a.csv", "sku,text\n1,a", "no 'id' among 'sku', 'text'; name the field with --id"),
        ("a.csv", "id,text\n1,a\n,b", "line 3: 'id' is empty"),
        ("a.csv", "id,text\n1,a\n1,b", "line 3 repeats the id '1' of line 2"),
        ("a.csv", "id,text\n1,a\n2,b,c", "line 3 has more cells"),
        ("a.csv", 'id,text\n1,"a\n2,b', "line 2 has a stray or unclosed quote"),
        ("a.csv", "id,text,text\n1,a,b", "two columns named 'text'"),
        ("a.pdf", "%PDF", "use `sync`"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_cause(read, name, content, message):
    with pytest.raises(InvalidInput, match=message):
        read(name, content)
