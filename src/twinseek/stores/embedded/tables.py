"""The SQLite schema, and the statements on documents and passages. docs/format.md describes it.

Documents and passages draw numbers from one counter that never goes back: a passage's number is its document's plus
its position. So a number names one version of a passage for ever, and a segment is a range of numbers.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from xxhash import xxh3_64_intdigest

from ...runs import runs
from ..protocol import Settings
from ..records import SCAN_DOCUMENTS, SCAN_SIZE, Batch, DocumentRecord, PassageRecord, StoredPassage, batch_of

FORMAT_VERSION = 1
APPLICATION_ID = 0x7477736B  # "twsk"

_SCHEMA = """
CREATE TABLE state (generation INTEGER NOT NULL, next_number INTEGER NOT NULL, documents INTEGER NOT NULL,
    erased INTEGER NOT NULL, settings BLOB NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE documents (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, passages INTEGER NOT NULL,
    source TEXT, stamp TEXT, title TEXT NOT NULL, metadata BLOB NOT NULL, text TEXT NOT NULL,
    checksum INTEGER NOT NULL);
CREATE INDEX documents_by_source ON documents (source) WHERE source IS NOT NULL;
CREATE INDEX empty_documents ON documents (number) WHERE passages = 0;
CREATE TABLE passages (number INTEGER PRIMARY KEY, position INTEGER NOT NULL, text TEXT, layout BLOB, digest BLOB,
    vector BLOB, checksum INTEGER NOT NULL);
CREATE INDEX passages_by_digest ON passages (digest) WHERE digest IS NOT NULL;
CREATE TABLE segments (first INTEGER PRIMARY KEY, last INTEGER NOT NULL, name TEXT NOT NULL, size INTEGER NOT NULL,
    dead INTEGER NOT NULL, weight INTEGER NOT NULL);
CREATE TABLE tombstones (number INTEGER PRIMARY KEY, generation INTEGER NOT NULL);
CREATE INDEX tombstones_by_generation ON tombstones (generation)
"""
_DOCUMENT = "id, title, text, metadata, passages, source, stamp"
_PASSAGE = "d.id, p.position, d.title, d.metadata, coalesce(p.text, d.text), p.layout"
_JOINED = "passages p JOIN documents d ON d.number = p.number - p.position"
_PARAMETERS = 900  # the least that any SQLite allows in a statement is 999
LAST_NUMBER = 2**62

SourceRow = tuple[int, str, int, str, bytes, str, bytes | None, bytes | None]  # number, a StoredPassage, vector


class SegmentEntry(NamedTuple):
    """A segment file that stands for the passages with numbers from `first` to `last`."""

    first: int
    last: int
    name: str
    size: int  # its rows
    dead: int  # of them, deleted since
    weight: int  # see `Part.weight`


def create(connection: sqlite3.Connection, settings: Settings) -> None:
    for statement in _SCHEMA.split(";"):
        connection.execute(statement)
    connection.execute("INSERT INTO state VALUES (0, 1, 0, 0, '', 0)")
    write_settings(connection, settings)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def write_settings(connection: sqlite3.Connection, settings: Settings) -> None:
    stored = orjson.dumps(settings)
    connection.execute("UPDATE state SET settings = ?, checksum = ?", [stored, checksum(stored)])


def checksum(*fields: str | bytes | None) -> int:
    """Of a row. SQLite keeps none, so a flipped bit in a text or a vector would otherwise pass unseen."""
    return xxh3_64_intdigest(b"\0".join([f.encode() if type(f) is str else f or b"" for f in fields])) >> 33  # type: ignore[misc]


def select_in(connection: sqlite3.Connection, query: str, values: Sequence[Any]) -> list[Any]:
    """Run a query whose `{}` stands for a list of any length."""
    rows = []
    for start in range(0, len(values), _PARAMETERS):
        chunk = values[start : start + _PARAMETERS]
        rows += connection.execute(query.format("?," * (len(chunk) - 1) + "?"), chunk).fetchall()
    return rows


def segment_entries(connection: sqlite3.Connection) -> list[SegmentEntry]:
    return [SegmentEntry(*row) for row in connection.execute("SELECT * FROM segments ORDER BY first")]


def tombstones(connection: sqlite3.Connection, entry: SegmentEntry, since: int = 0) -> np.ndarray:
    """The numbers of a segment's passages that were deleted after a generation."""
    index = "INDEXED BY tombstones_by_generation" if since else ""
    query = f"SELECT number FROM tombstones {index} WHERE number BETWEEN ? AND ? AND generation > ?"
    return np.array(connection.execute(query, [entry.first, entry.last, since]).fetchall(), np.int64).reshape(-1)


def insert(connection: sqlite3.Connection, batch: Batch) -> None:
    """Add documents whose ids are free."""
    [first] = connection.execute("SELECT next_number FROM state").fetchone()
    counts = np.array([document.passages for document in batch.documents], np.int64)
    ends = first + np.cumsum(np.maximum(counts, 1))
    numbers = ends - np.maximum(counts, 1)
    positions = np.arange(len(batch.passages)) - np.repeat(np.cumsum(counts) - counts, counts)
    columns = list(zip(*batch.documents, strict=True))
    connection.executemany(
        f"INSERT INTO documents (number, {_DOCUMENT}, checksum) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        zip(numbers.tolist(), *columns, map(checksum, *columns[:4]), strict=True),
    )
    if batch.passages:
        vectors = (None,) * len(positions) if batch.vectors is None else tuple(map(np.ndarray.tobytes, batch.vectors))
        columns = [*zip(*batch.passages, strict=True), vectors]
        own_numbers = np.repeat(numbers, counts) + positions
        connection.executemany(
            "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)",
            zip(own_numbers.tolist(), positions.tolist(), *columns, map(checksum, *columns), strict=True),
        )
    connection.execute("UPDATE state SET next_number = ?, documents = documents + ?", [int(ends[-1]), len(counts)])


def remove(connection: sqlite3.Connection, spans: Sequence[tuple[int, int]]) -> None:
    """Delete documents, each given as its number and count of passages, and mark those passages that segments hold."""
    if not spans:
        return
    connection.executemany("DELETE FROM documents WHERE number = ?", [span[:1] for span in spans])
    connection.executemany("DELETE FROM passages WHERE number >= ?1 AND number < ?1 + ?2", spans)
    connection.execute("UPDATE state SET documents = documents - ?, erased = 1", [len(spans)])
    numbers = np.array([number + position for number, count in spans for position in range(count)], np.int64)
    for entry in segment_entries(connection):
        if dead := numbers[(entry.first <= numbers) & (numbers <= entry.last)].tolist():
            connection.executemany("INSERT INTO tombstones SELECT ?, generation + 1 FROM state", zip(dead))
            connection.execute("UPDATE segments SET dead = dead + ? WHERE first = ?", [len(dead), entry.first])


def documents(connection: sqlite3.Connection, ids: Sequence[str]) -> list[DocumentRecord]:
    rows = select_in(connection, f"SELECT {_DOCUMENT} FROM documents WHERE id IN ({{}})", ids)
    return [DocumentRecord(*row) for row in rows]


def passages(connection: sqlite3.Connection, numbers: Sequence[int]) -> list[StoredPassage]:
    rows = select_in(connection, f"SELECT p.number, {_PASSAGE} FROM {_JOINED} WHERE p.number IN ({{}})", numbers)
    found = {row[0]: row[1:] for row in rows}
    return [StoredPassage._make(found[number]) for number in numbers]


def source_rows(connection: sqlite3.Connection, first: int, last: int) -> sqlite3.Cursor:
    """What segments are built from: a `SourceRow` for each passage in a range of numbers."""
    query = f"SELECT p.number, {_PASSAGE}, p.vector FROM {_JOINED} WHERE p.number BETWEEN ? AND ? ORDER BY p.number"
    return connection.execute(query, [first, last])


def scan(connection: sqlite3.Connection, after: str | None) -> Iterator[Batch]:
    found = connection.execute(f"SELECT number, {_DOCUMENT} FROM documents WHERE id > ? ORDER BY id", [after or ""])
    numbered = ((row[0], DocumentRecord._make(row[1:])) for row in found)
    query = "SELECT number, text, layout, digest, vector FROM passages WHERE number IN ({})"
    for run in runs(numbered, SCAN_DOCUMENTS, SCAN_SIZE, lambda each: each[1].size):
        numbers = [number + position for number, document in run for position in range(document.passages)]
        held = {row[0]: row for row in select_in(connection, query, numbers)}
        rows = [held[number] for number in numbers]
        passages = [PassageRecord._make(row[1:4]) for row in rows]
        yield batch_of([document for _, document in run], passages, b"".join([row[4] or b"" for row in rows]))
