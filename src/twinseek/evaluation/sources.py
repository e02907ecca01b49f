"""Records from the files that queries and judgements come in: tables, JSON, and TREC's topics and qrels."""

import html
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path
from typing import Any

from ..errors import InvalidInput
from ..ingest.json_values import json_values, unwrapped
from ..ingest.loading import decode, load
from ..ingest.readers import reader_for
from ..ingest.rows import Row, csv_rows, sheet_rows, unfenced

Record = tuple[str, dict[str, Any]]
"""A place, such as `line 7`, and the value of each field that stands there."""

_HEADER_WITHIN = 50  # rows
_TREC_JUDGEMENT = re.compile(r"[ \t]*(\S+)[ \t]+(?:Q0|[\d.]+)[ \t]+(\S+)[ \t]+(-?\d+)[ \t]*")
_TOPIC_START = re.compile(r"<top(?:ic)?(?=[\s>])", re.IGNORECASE)
_TOPIC_NUMBER = re.compile(r"""number=["']([^"'<]+)|<num>\s*+(?:Number:)?\s*+([^\s<]+)""", re.IGNORECASE)
_TOPIC_TEXT = re.compile(r"<(?:title|query)>\s*+(?:Topic:)?([^<]*)", re.IGNORECASE)
_GUARDED_FORMULA = re.compile(r"\A'(?=[-=+@])")  # how an export keeps a spreadsheet from running a cell


@dataclass(frozen=True, eq=False)
class Layout:
    """What one kind of input holds. The first two fields are required."""

    fields: Mapping[str, Sequence[str]]  # the names that each goes by, in order of preference, as `name_key` gives them
    unnamed: Mapping[int, Sequence[str]]  # the columns of a table without a header, by its width
    remedy: str

    @property
    def required(self) -> list[str]:
        return list(self.fields)[:2]


def name_key(name: object) -> str:
    return "".join(filter(str.isalnum, str(name).casefold().replace("(s)", "s")))


@lru_cache(maxsize=64)
def _columns(layout: Layout, names: tuple[Any, ...]) -> dict[str, int]:
    """Where each field stands among these names. No name serves two fields."""
    keys, columns = list(map(name_key, names)), {}
    for field, aliases in layout.fields.items():
        if alias := next((alias for alias in aliases if alias in keys), None):
            if keys.count(alias) > 1:
                raise InvalidInput(f"two columns are named {alias!r}; keep one, and give each value a row of its own")
            columns[field] = keys.index(alias)
            keys[columns[field]] = ""
    return columns


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def records(source: Any, layout: Layout) -> Iterator[Record]:
    """The records of a file, a list of dicts or tuples, or a dict from the first required field to the second."""
    return file_records(load(Path(source)), str(source), layout) if is_path(source) else _value_records(source, layout)


def file_records(data: bytes, name: str, layout: Layout) -> Iterator[Record]:
    kind = reader_for(name)
    if kind == "workbook":
        sheets = [(f"sheet {sheet} row", rows) for sheet, rows in sheet_rows(data)]
        named = [(unit, rows) for unit, rows in sheets if _header(rows, layout) is not None]
        return (record for unit, rows in named or sheets[:1] for record in _table_records(unit, rows, layout))
    text = unfenced(decode(data))
    start = text.lstrip()[:1]
    if kind == "json" or (kind != "csv" and start in ("{", "[")):
        return _json_records(text, layout)
    if start == "<" and _TOPIC_START.search(text):
        return _topics(text, layout)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip() and line[0] != "#"]
    if 4 in layout.unnamed and lines and _TREC_JUDGEMENT.fullmatch(lines[0][1]) and kind != "csv":
        return _table_records("line", [(number, line.split()) for number, line in lines], layout)
    rows = csv_rows(data)
    if layout.unnamed and "\t" not in text and _header(rows, layout) is None and all(" " in row[0] for _, row in rows):
        rows = [(number, line.strip().split(maxsplit=max(layout.unnamed) - 1)) for number, line in lines]
    return _table_records("line", rows, layout)


def _json_records(text: str, layout: Layout) -> Iterator[Record]:
    for line, value in json_values(io.BytesIO(text.encode())):
        if isinstance(value, dict) and (line > 1 or _columns(layout, tuple(value)).keys() & layout.required):
            yield _record(f"line {line or 1}", value, layout)
        else:
            yield from _value_records(unwrapped(value), layout, f"line {line} " * (line > 1))


def _value_records(value: Any, layout: Layout, within: str = "") -> Iterator[Record]:
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield f"{within}entry {key!r:.60}", dict(zip(layout.required, (key, member), strict=True))
        return
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise InvalidInput(f"{within}{value!r:.60} holds no records; {layout.remedy}")
    for number, member in enumerate(value, 1):
        yield _record(f"{within}record {number}", member, layout)


def _record(place: str, value: Any, layout: Layout) -> Record:
    if isinstance(value, tuple | list) and (names := {2: layout.required, **layout.unnamed}.get(len(value))):
        return place, dict(zip(names, value, strict=True))
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{place} is {value!r:.60}, not a record; {layout.remedy}")
    columns, members = _columns(layout, tuple(value)), list(value.values())
    if absent := [field for field in layout.required if field not in columns]:
        raise InvalidInput(f"{place} has no {absent[0]!r} among {', '.join(map(repr, value)):.200}; {layout.remedy}")
    return place, {field: members[at] for field, at in columns.items()}


def _header(rows: list[Row], layout: Layout) -> int | None:
    """The place of the column names, below any title."""
    named = (_columns(layout, tuple(cells)).keys() >= {*layout.required} for _, cells in rows[:_HEADER_WITHIN])
    return next((place for place, found in enumerate(named) if found), None)


def _table_records(unit: str, rows: list[Row], layout: Layout) -> Iterator[Record]:
    if not rows:
        return
    if (place := _header(rows, layout)) is not None:
        header, body = rows[place][1], rows[place + 1 :]
        columns, width = _columns(layout, tuple(header)), max(at for at, name in enumerate(header, 1) if name)
    else:
        header, body = [], list(dropwhile(lambda row: sum(map(bool, row[1])) < 2, rows)) or rows  # below any title
        width = max(at for at, cell in enumerate(body[0][1], 1) if cell)
        if width not in layout.unnamed:
            raise InvalidInput(f"it starts with {', '.join(map(repr, body[0][1])):.200}; {layout.remedy}")
        columns = {field: at for at, field in enumerate(layout.unnamed[width])}
    for number, cells in body:
        if any(cells[max(width, len(header)) :]):
            raise InvalidInput(f"{unit} {number} has more than {width} cells; quote cells that hold the separator")
        if not header and len(cells) < width:
            raise InvalidInput(f"{unit} {number} has fewer than {width} cells; {layout.remedy}")
        values = {field: _GUARDED_FORMULA.sub("", "".join(cells[at : at + 1])) for field, at in columns.items()}
        if cells != header and any(values[field] for field in layout.required):
            yield f"{unit} {number}", values


def _topics(text: str, layout: Layout) -> Iterator[Record]:
    """TREC's topics are SGML with unclosed tags in the early years and XML later, so no one parser reads both."""
    for count, topic in enumerate(_TOPIC_START.split(text)[1:], 1):
        number, title = _TOPIC_NUMBER.search(topic), _TOPIC_TEXT.search(topic)
        if not (number and title):
            raise InvalidInput(f"topic {count} lacks its number or its text; give it a <num> and a <title> or <query>")
        id = number[1] or number[2]
        id = (id.lstrip("0") or "0") if id.isdigit() else id  # topic 051 is 51 in its qrels
        yield _record(f"topic {count}", {"id": id, "query": " ".join(html.unescape(title[1]).split())}, layout)
