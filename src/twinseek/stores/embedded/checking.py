"""Verifying an embedded index: the database in itself, and each segment against it."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...analysis.analyzer import FLAG_BITS
from ...analysis.lexicon import Lexicon
from ...errors import CorruptIndex
from . import tables
from .building import Part, live_part
from .merging import analyzed_parts
from .segment_file import SegmentFile
from .tables import SegmentEntry

_RULES = {
    "documents lack some of their passages": """SELECT count(*) FROM documents d WHERE passages !=
        (SELECT count(*) FROM passages WHERE number BETWEEN d.number AND d.number + d.passages - 1)""",
    "passages belong to no document": """SELECT count(*) FROM passages p
        WHERE NOT EXISTS (SELECT 1 FROM documents WHERE number = p.number - p.position AND passages > p.position)""",
    "vectors have the wrong size": "SELECT count(*) FROM passages WHERE ifnull(length(vector), 0) != :size",
    "documents are miscounted": "SELECT abs(documents - (SELECT count(*) FROM documents)) FROM state",
    "set of settings is damaged": "SELECT checksum != checksum(settings) FROM state",
}
_CHANGED = """SELECT id FROM documents d WHERE checksum != checksum(id, title, text, metadata) OR EXISTS (
    SELECT 1 FROM passages p WHERE p.number BETWEEN d.number AND d.number + d.passages - 1
    AND p.checksum != checksum(p.text, p.layout, p.digest, p.vector)) LIMIT 100"""


def database_faults(connection: sqlite3.Connection, dimensions: int | None) -> list[str]:
    faults = [f"SQLite: {line}" for (line,) in connection.execute("PRAGMA integrity_check(10)") if line != "ok"]
    connection.create_function("checksum", -1, tables.checksum)
    faults += [f"the document {id!r:.60} is damaged; add it again" for (id,) in connection.execute(_CHANGED)]
    for fault, query in _RULES.items():
        [count] = connection.execute(query, {"size": 2 * (dimensions or 0)}).fetchone()
        if count:
            faults.append(f"{count:,} {fault}")
    return faults


def segment_faults(connection: sqlite3.Connection, folder: Path, lexicon: Lexicon) -> Iterator[str]:
    covered = 0
    for entry in (entries := tables.segment_entries(connection)):
        try:
            covered += _compare(connection, SegmentFile(folder / entry.name), lexicon, entry)
        except CorruptIndex as fault:
            covered += entry.size - entry.dead
            yield str(fault)
    query = "SELECT count(*) FROM passages WHERE number <= ?"
    if missing := connection.execute(query, [entries[-1].last if entries else 0]).fetchone()[0] - covered:
        yield f"{missing:,} passages are in no segment"


def _compare(connection: sqlite3.Connection, file: SegmentFile, lexicon: Lexicon, entry: SegmentEntry) -> int:
    """Analyse the passages again and compare them with the live rows. Gives their number."""
    file.verify()
    live = ~np.isin(file.arrays.numbers, tables.tombstones(connection, entry))
    held, row, token = live_part(file.arrays, live), 0, 0
    agrees = (len(live), len(held.ids)) == (entry.size, entry.size - entry.dead)
    for part in analyzed_parts(connection, lexicon, entry.first, entry.last):
        rows, tokens = slice(row, row + len(part.ids)), slice(token, token + len(part.tokens))
        in_part = (held.field_pairs & 0xFFFFFFFF) - row
        agrees = (
            agrees
            and held.ids[rows] == part.ids
            and np.array_equal(held.numbers[rows], part.numbers)
            and np.array_equal(held.vectors[rows], part.vectors)
            and np.array_equal(held.terms[held.tokens[tokens] >> FLAG_BITS], part.terms[part.tokens >> FLAG_BITS])
            and _fields(held, held.field_pairs[(in_part >= 0) & (in_part < len(part.ids))] - row)
            == _fields(part, part.field_pairs)
        )
        row, token = rows.stop, tokens.stop
    if not agrees or row != len(held.ids):
        raise CorruptIndex(f"segment {entry.name} and the passages in the database differ")
    return row


def _fields(part: Part, pairs: np.ndarray) -> set[tuple[bytes, int]]:
    return {(part.fields[pair >> 32], pair & 0xFFFFFFFF) for pair in pairs.tolist()}
