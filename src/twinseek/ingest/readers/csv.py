"""CSV and TSV files, with a section for each row."""

from ...documents import Document
from ..rows import Row, csv_rows, find_header
from .outline import Outline


def read(data: bytes, path: str) -> Document:
    outline = Outline(path)
    write_rows(outline, csv_rows(data, by_line=False))
    return outline.document()


def write_rows(outline: Outline, rows: list[Row]) -> None:
    """Rows above the column names, and a table with nothing below them, are written without labels."""
    top = find_header(rows)
    header = rows[top][1] if rows[top + 1 :] and any(rows[top][1][1:]) else []
    for place, (number, cells) in enumerate(rows):
        if place != top or not header:
            outline.row(header if place > top else (), cells, rows=(number, number))
