"""Which segments to write, and writing them. All of it runs inside the transaction that names the new files.

Passages past the last segment are the tail, which readers build in memory. Once it is long it becomes a segment, and
takes in its predecessors while they are not much larger, so sizes fall steeply and segments are few.
"""

import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...analysis.lexicon import Lexicon
from ...errors import CorruptIndex
from ...runs import runs
from . import tables
from .segment_file import SegmentFile, write_segment
from .tables import SegmentEntry

if TYPE_CHECKING:
    from .building import Part

TAIL_ROWS, TAIL_CHARACTERS = 96, 200_000  # a reader analyses this much in a few milliseconds
SEGMENT_ROWS, SEGMENT_WEIGHT = 2**18, 400_000_000  # bound the memory and the time of any one merge
RATIO = 4
DEAD_SHARE = 0.25
SUFFIX = ".segment"
_PART_ROWS, _PART_CHARACTERS = 4096, 4_000_000


def maintain(connection: sqlite3.Connection, folder: Path, lexicon: Lexicon, *, fully: bool = False) -> None:
    """Write the segments that are due. With `fully`, leave no tail, no deleted row and as few segments as fit."""
    entries = tables.segment_entries(connection)
    first = entries[-1].last + 1 if entries else 1
    [last] = connection.execute("SELECT next_number - 1 FROM state").fetchone()
    [rows] = connection.execute("SELECT count(*) FROM passages WHERE number >= ?", [first]).fetchone()
    if rows and (fully or rows > TAIL_ROWS or _characters(connection, first) > TAIL_CHARACTERS):
        entries.append(SegmentEntry(first, last, "", rows, 0, 0))
    for group in _groups(entries, np.inf if fully else RATIO):
        if len(group) > 1 or not group[0].name or group[0].dead > group[0].size * (0 if fully else DEAD_SHARE):
            rewrite(connection, folder, lexicon, group)


def rewrite(connection: sqlite3.Connection, folder: Path, lexicon: Lexicon, group: list[SegmentEntry]) -> None:
    """Replace neighbouring segments by new ones. An entry with no name or no sound file is read from SQLite."""
    from .building import build

    span = [group[0].first, group[-1].last]
    connection.execute("DELETE FROM segments WHERE first BETWEEN ? AND ?", span)
    parts = (part for entry in group for part in _parts(connection, folder, lexicon, entry))
    for filling in runs(parts, SEGMENT_ROWS, SEGMENT_WEIGHT, lambda part: part.weight, lambda part: len(part.ids)):
        arrays, name = build(filling), uuid.uuid4().hex + SUFFIX
        write_segment(folder / name, arrays)
        first, last = arrays.numbers[[0, -1]].tolist()
        entry = SegmentEntry(first, last, name, len(arrays.numbers), 0, sum(part.weight for part in filling))
        connection.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?)", entry)
        del arrays, filling[:]
    connection.execute("DELETE FROM tombstones WHERE number BETWEEN ? AND ?", span)


def analyzed_parts(connection: sqlite3.Connection, lexicon: Lexicon, first: int, last: int) -> Iterator["Part"]:
    from .building import analyze

    rows = tables.source_rows(connection, first, last)
    for run in runs(rows, _PART_ROWS, _PART_CHARACTERS, lambda row: len(row[4]) + len(row[5])):
        yield analyze(run, lexicon)


def sweep(connection: sqlite3.Connection, folder: Path) -> None:
    """Remove the files of failed writes. Only safe under the write lock, before the list of segments is changed."""
    named = {entry.name for entry in tables.segment_entries(connection)}
    discard(folder, [path.name for path in folder.iterdir() if path.suffix == SUFFIX and path.name not in named])


def discard(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        with suppress(OSError):  # Windows keeps a mapped file; a later sweep takes it
            (folder / Path(name).name).unlink()


def _characters(connection: sqlite3.Connection, first: int) -> int:
    query = "SELECT total(length(CAST(text AS BLOB)) + length(metadata)) FROM documents WHERE number >= ?"
    return connection.execute(query, [first]).fetchone()[0]


def _groups(entries: list[SegmentEntry], ratio: float) -> list[list[SegmentEntry]]:
    def live(group: list[SegmentEntry]) -> int:
        return sum(entry.size - entry.dead for entry in group)

    def fits(group: list[SegmentEntry]) -> bool:
        weight = sum(entry.weight * (1 - entry.dead / entry.size) for entry in group)
        return live(group) <= SEGMENT_ROWS and weight <= SEGMENT_WEIGHT

    groups: list[list[SegmentEntry]] = []
    for entry in entries:
        group = [entry]
        while groups and live(groups[-1]) < ratio * max(live(group), 1) and fits(groups[-1] + group):
            group = groups.pop() + group
        groups.append(group)
    return groups


def _parts(connection: sqlite3.Connection, folder: Path, lexicon: Lexicon, entry: SegmentEntry) -> Iterator["Part"]:
    from .building import live_part

    if entry.dead == entry.size:
        return
    if entry.name:
        with suppress(CorruptIndex):
            file = SegmentFile(folder / entry.name)
            file.verify()
            yield live_part(file.arrays, ~np.isin(file.arrays.numbers, tables.tombstones(connection, entry)))
            return
    yield from analyzed_parts(connection, lexicon, entry.first, entry.last)
