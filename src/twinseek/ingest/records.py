"""Read JSON Lines, JSON, CSV, TSV and workbooks as one document for each record."""

import io
import re
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from .. import limits
from ..documents import Document, as_document
from ..errors import InvalidInput
from .columns import type_columns
from .json_values import json_values, unwrapped
from .readers import reader_for
from .rows import Row, column_key, csv_rows, find_header, sheet_rows

Notice = Callable[[str], None]

_TOTALS = frozenset({"total", "totals", "grand total", "sum"})
_JSON_START = re.compile(rb"(?:[\s\0\x80-\xff]|```[\w\0]*+)*+(?:[{[]|//|\Z)")  # in any encoding, also in a code fence


def read_records(
    path: str | PathLike[str],
    *,
    id: str | None = None,
    text: str | Sequence[str] | None = None,
    title: str | None = None,
    notice: Notice = warnings.warn,
) -> Iterator[Document]:
    """The records of a file, or of standard input for `"-"`. JSON Lines are streamed.

    `id`, `text` and `title` name the fields to use, in any letter case; the other fields become metadata.
    `notice` hears of table rows that are no records, and of columns whose type is ambiguous.
    """
    return (document for _, document in placed_records(path, Fields.of(id, text, title), notice))


@dataclass(frozen=True, slots=True)
class Fields:
    """The names that the caller gave for a record's id, text and title."""

    id: str | None = None
    text: tuple[str, ...] = ()
    title: str | None = None

    @classmethod
    def of(cls, id: str | None, text: str | Sequence[str] | None, title: str | None) -> "Fields":
        names = text.split(",") if isinstance(text, str) else text or ()
        return cls(id, tuple(name.strip() for name in names if name.strip()), title)

    def among(self, names: Sequence[str]) -> "Fields":
        """These fields, or the usual ones, as a record spells them. Those that it lacks are left out."""
        spelt = {column_key(name): name for name in names} | {name: name for name in names}

        def find(*wanted: str) -> str | None:
            return next((spelt[key] for name in wanted for key in (name, column_key(name)) if key in spelt), None)

        return Fields(
            find(self.id) if self.id else find("id", "_id"),
            tuple(filter(None, map(find, self.text or ("text",)))),
            find(self.title) if self.title else None if "title" in map(column_key, self.text) else find("title"),
        )


def placed_records(
    path: str | PathLike[str], fields: Fields, notice: Notice, metadata: Mapping[str, Any] | None = None
) -> Generator[tuple[str, Document], None, None]:
    """Each document with its place, such as `a.csv: line 7`. Each also gets the `metadata`."""
    name = "standard input" if path == "-" else str(path)
    try:
        kind = reader_for(name)
        if kind not in (None, "text", "json", "csv", "workbook") or Path(path).is_dir():
            raise InvalidInput("records are read from JSON Lines, JSON, CSV, TSV or XLSX; use `sync` for other files")
        with _standard_input() if path == "-" else Path(path).expanduser().open("rb") as opened:
            if kind == "json" or (kind in (None, "text") and _JSON_START.match(opened.peek())):
                placed = _documents(_json_records(opened, fields), fields)
            else:
                placed = _from_tables(_whole(opened), kind, fields, lambda message: notice(f"{name}: {message}"))
            for place, document in placed:
                if metadata:
                    document.metadata |= metadata
                yield f"{name}: {place}", document
    except OSError as error:
        raise InvalidInput(f"{name}: {error.strerror}; check the path") from None
    except InvalidInput as error:
        raise type(error)(f"{name}: {error}") from None


@contextmanager
def _standard_input() -> Iterator[io.BufferedReader]:
    stream: Any = io.BufferedReader(sys.stdin.buffer)
    try:
        yield stream
    finally:
        stream.detach()  # it stays open for the rest of the program


def _whole(stream: io.BufferedReader) -> bytes:
    data = stream.read(limits.FILE_BYTES + 1)
    limits.enforce(len(data), limits.FILE_BYTES, "or more bytes in a table", "split it, or use JSON Lines")
    return data


def _json_records(stream: io.BufferedReader, wanted: Fields) -> Iterator[tuple[str, Any]]:
    for line, value in json_values(stream):
        if type(value) is dict and line <= 1:
            own = wanted.among(list(value))
            value = value if own.id or own.text else unwrapped(value)
        if type(value) is list:
            within = f"line {line} " * (line > 1)
            yield from ((f"{within}record {number}", record) for number, record in enumerate(value, 1))
        else:
            yield f"line {line or 1}", value


def _documents(records: Iterable[tuple[str, Any]], wanted: Fields) -> Iterator[tuple[str, Document]]:
    layouts: dict[tuple[str, ...], Fields] = {}
    seen: dict[str, None] = {}
    for place, record in records:
        try:
            if type(record) is not dict:
                raise InvalidInput(f"a record is a JSON object, not {type(record).__name__}; write one on each line")
            names = tuple(record)
            if (fields := layouts.get(names)) is None:
                if len(layouts) > 10_000:
                    layouts.clear()
                fields = layouts[names] = wanted.among(names)
                seen |= dict.fromkeys(names)
            if fields.id is None or record[fields.id] in (None, ""):
                raise _absent(wanted.id or "id", "--id", names)
            yield place, _document(record, fields.id, fields)
        except InvalidInput as error:
            raise type(error)(f"{place}: {error}") from None
    if seen:
        _check_names(wanted, list(seen))


def _document(record: dict[str, Any], id_field: str, fields: Fields) -> Document:
    id = record[id_field]
    if type(id) is int or (type(id) is float and id.is_integer() and abs(id) < 2**53):
        id = str(int(id))
    text = "\n".join(filter(None, [_text(record[name], name) for name in fields.text]))
    title = _text(record[fields.title], fields.title) if fields.title else ""
    for name in (id_field, fields.title, *fields.text):
        record.pop(name, None)  # type: ignore[arg-type]
    vector = record.pop("vector", None)
    if type(vector) is list and None in vector:
        raise InvalidInput("the vector holds NaN, infinity or null; check the model that made it")
    if isinstance(record.get("metadata"), dict | None) and (inner := record.pop("metadata", None)):
        if clash := [name for name in inner if name in record and record[name] != inner[name]]:
            raise InvalidInput(f"{clash[0]!r} has one value in 'metadata' and another beside it; keep one")
        record |= inner
    return as_document(Document(id, text, title, record, vector))


def _text(value: Any, name: str) -> str:
    if type(value) is str:
        return value
    if isinstance(value, dict):
        raise InvalidInput(f"{name!r} holds an object; give it a string")
    if isinstance(value, list):
        return "\n".join(_text(member, name) for member in value)
    return "" if value is None else str(value)


def _check_names(wanted: Fields, names: list[str]) -> None:
    """Refuse a misspelt name, and input in which nothing could ever be found."""
    for name in (*wanted.text, *filter(None, [wanted.title])):
        if not Fields(name).among(names).id:
            raise _absent(name, "--title" if name == wanted.title else "--text", names)
    found = wanted.among(names)
    if not (found.text or found.title or {found.id, "metadata"}.issuperset(names) or "vector" in names):
        raise _absent("text", "--text", names)


def _absent(name: str, option: str, names: Sequence[str]) -> InvalidInput:
    if name in names:
        return InvalidInput(f"{name!r} is empty; give each record one")
    return InvalidInput(f"there is no {name!r} among {', '.join(map(repr, names)):.300}; name the field with {option}")


def _from_tables(data: bytes, kind: str | None, wanted: Fields, notice: Notice) -> Iterator[tuple[str, Document]]:
    tables = [(f"sheet {n} row", r) for n, r in sheet_rows(data)] if kind == "workbook" else [("line", csv_rows(data))]
    names = [*([wanted.id] if wanted.id else ["id", "_id"]), *(wanted.text or ["text"])]
    tables = [(unit, rows[find_header(rows, names) :]) for unit, rows in tables if rows]
    usable = [(unit, rows) for unit, rows in tables if wanted.among(rows[0][1]).id]
    if tables and not usable:
        raise _absent(wanted.id or "id", "--id", max(tables, key=lambda table: len(table[1]))[1][0][1])
    for unit, _ in (table for table in tables if table not in usable):
        notice(f"{unit.removesuffix(' row')} is left out: it has no {wanted.id or 'id'!r} column")
    places: dict[str, str] = {}
    for unit, rows in usable:
        point = kind == "workbook" or data.count(b";") < len(rows)  # semicolons go with a decimal comma
        for place, document in _documents(_table_records(unit, rows, wanted, point, notice), wanted):
            if places.setdefault(document.id, place) != place:
                raise InvalidInput(f"{place} repeats the id {document.id!r} of {places[document.id]}; keep one")
            yield place, document


def _table_records(
    unit: str, rows: list[Row], wanted: Fields, point: bool, notice: Notice
) -> Iterator[tuple[str, dict[str, Any]]]:
    (top, header), *body = rows
    names = [name or f"column {number}" for number, name in enumerate(header, 1)]
    if repeated := [name for number, name in enumerate(names) if name in names[:number]]:
        raise InvalidInput(f"{unit} {top} has two columns named {repeated[0]!r}; rename one")
    _check_names(wanted, names)
    fields = wanted.among(names)
    content = {*fields.text, *filter(None, [fields.title])}
    records = []
    for number, cells in body:
        if any(cells[len(names) :]):
            raise InvalidInput(f"{unit} {number} has more cells than the header; quote cells that hold the separator")
        record = dict.fromkeys(content, "") | {name: cell for name, cell in zip(names, cells, strict=False) if cell}
        labels = {record.get(name, "").casefold().rstrip(":") for name in (str(fields.id), *content)}
        if labels <= {"", *_TOTALS} or cells == header:
            notice(f"{unit} {number} is left out: it holds totals, units or column names, and no record")
        else:
            records.append((f"{unit} {number}", {str(fields.id): ""} | record))
    others = [name for name in names if name != fields.id and name not in content]
    typed = type_columns({name: {r[name] for _, r in records if name in r} for name in others}, point, notice)
    for place, record in records:
        values = {name: typed[name].get(cell, cell) if name in typed else cell for name, cell in record.items()}
        own = {name: values.pop(name) for name in (str(fields.id), *content) if name in values}
        yield place, own | {"metadata": {name: value for name, value in values.items() if value is not None}}
