"""Spreadsheets, with a section for each row."""

from ...documents import Document
from ..rows import sheet_rows
from .csv import write_rows
from .outline import Outline


def read(data: bytes, path: str) -> Document:
    outline = Outline(path)
    for name, rows in sheet_rows(data):
        outline.move(sheet=name)
        write_rows(outline, rows)
    return outline.document()
