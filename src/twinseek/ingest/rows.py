"""The rows of a CSV, TSV or workbook as people save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime, time
from itertools import islice
from statistics import median_high
from typing import Literal

from .. import limits
from ..errors import InvalidInput
from .loading import decode, unzipped

Row = tuple[int, list[str]]
"""A row's number, from 1, and its cells."""

_SAMPLE_ROWS = 50
_FENCED = re.compile(r"\A(\s*)```\w*$|^```\s*\Z", re.MULTILINE)
_STATED_SEPARATOR = re.compile(r'\A"?sep=(.)"?$', re.MULTILINE | re.IGNORECASE)


def unfenced(text: str) -> str:
    """Text copied from a chat or a README, without its code fence. Lines keep their numbers."""
    return _FENCED.sub(r"\1", text) if text.lstrip()[:3] == "```" else text


def csv_rows(data: bytes, *, by_line: bool = True) -> list[Row]:
    """The rows that are not empty, with cells trimmed, whatever the encoding, line ends and separator.

    Rows are numbered by the line they start on or, without `by_line`, as a spreadsheet numbers them.
    """
    text = unfenced(decode(data))
    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_CHARACTERS))
    stated = _STATED_SEPARATOR.match(text)
    if stated:
        text = text[stated.end() :]
    separator = stated[1] if stated else max("\t,;|", key=lambda mark: _regularity(text[:200_000], mark))
    try:
        return _parse(text, separator, csv.QUOTE_MINIMAL, by_line)
    except InvalidInput:
        if separator != "\t":
            raise
        return _parse(text, separator, csv.QUOTE_NONE, by_line)  # many programs write tabs with no quoting at all


def _regularity(sample: str, separator: str) -> tuple[int, int]:
    """How many rows have the same number of cells under this separator, and that number."""
    rows = islice(csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True), _SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows if "".join(row).strip())
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, separator == ","))


def _parse(text: str, separator: str, quoting: Literal[0, 3], by_line: bool) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for number, cells in enumerate(reader, 1):
            if any(cells := [cell.strip() for cell in cells]):
                rows.append((line if by_line else number, cells))
            line = reader.line_num + 1
    except csv.Error:
        raise InvalidInput(f'line {line} has a stray or unclosed quote; within quotes, write " as ""') from None
    return rows


def sheet_rows(data: bytes) -> Iterator[tuple[str, list[Row]]]:
    """The name and rows of each visible sheet, with cells as text and dates in ISO form."""
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(unzipped(data) if data[:2] == b"PK" else io.BytesIO(data))
        for about in book.sheets_metadata:
            if about.visible == calamine.SheetVisibleEnum.Visible and about.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                # A stray cell far below the table makes a million empty rows.
                rows = ((number, row) for number, row in enumerate(sheet.iter_rows(), 1) if row.count("") < len(row))
                texts = ((number, list(map(_cell_text, row))) for number, row in (rows if sheet.start else ()))
                yield about.name, [(number, cells) for number, cells in texts if any(cells)]
    except calamine.CalamineError as error:
        raise InvalidInput(f"the workbook is encrypted, damaged or too large ({error}); save it anew") from None


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"  # the digits that a spreadsheet shows
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    return str(value).strip()


def column_key(name: str) -> str:
    """The form in which column names are compared."""
    return " ".join(name.casefold().split())


def find_header(rows: list[Row], wanted: Collection[str] = ()) -> int:
    """The place in `rows` of the column names, below any title, export details or group names.

    It is the first full row, or the first that has one of the `wanted` names and more.
    """
    sample = [cells for _, cells in rows[:_SAMPLE_ROWS]]
    filled = [sum(map(bool, cells)) for cells in sample]
    usual = median_high([count for count in filled if count > 1] or [1])
    keys = set(map(column_key, wanted))
    named = [sum(key in keys for key in set(map(column_key, cells))) for cells in sample]
    if any(named):
        return max(range(len(sample)), key=lambda place: (named[place], filled[place] >= usual))
    for place, cells in enumerate(sample):
        over_row_labels = not cells[0] and all(later[0] for later in sample[place + 1 :])
        if filled[place] + over_row_labels >= usual:
            return place
    return 0
