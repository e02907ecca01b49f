"""Turn a table's text cells into typed values, column by column."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

Values = dict[str, Any]
"""The value of each distinct cell of a column; None for a missing one. A cell that is not listed stays text."""

_MISSING = re.compile(r"(?i)n/?a|nan|null|none|[-–—?]|[-+]?inf(inity)?|#[\w/]+[!?]?")
_BOOLEANS = {"true": True, "false": False}
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w./-]+|0\d+|\d{19,}|\+\d+|\d+(-\d+)+")  # A7, 1E5, 00123, a phone number
_CURRENCY = re.compile(r"^(-?)([$€£¥₹]) ?| ?([$€£¥₹])$")
_ACCOUNTING_MINUS = re.compile(r"^\((.+)\)$|^(.+)-$")
_NUMBER = r"-?(0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}([{0} '’]\d{{3}})+|(?=[{1}]\d))([{1}]\d+([eE][-+]?\d+)?|[eE][-+]\d+)?"
_NUMBERS = {".": re.compile(_NUMBER.format(",", "."), re.ASCII), ",": re.compile(_NUMBER.format(".", ","), re.ASCII)}
_DAYS = "%Y-%m-%d|%Y/%m/%d|%d.%m.%Y|%d/%m/%Y|%m/%d/%Y|%d/%m/%y|%m/%d/%y|%d-%m-%Y|%m-%d-%Y|%d %b %Y|%d %B %Y"
_DAYS += "|%d-%b-%Y|%d-%b-%y|%b %d, %Y|%B %d, %Y"
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def type_columns(columns: Mapping[str, set[str]], point: bool, notice: Callable[[str], None]) -> dict[str, Values]:
    """Numbers, booleans and ISO dates for the columns that hold them. An ambiguous column stays text, with a notice.

    `point` says that a decimal point is the rule where the table comes from.
    """
    present = {name: {cell for cell in cells if not _MISSING.fullmatch(cell)} for name, cells in columns.items()}
    numbers = {name: {} if _are_versions(name, cells) else _number_readings(cells) for name, cells in present.items()}
    marks = {mark for readings in numbers.values() if len(readings) == 1 for mark in readings}
    typed = {}
    for name, cells in present.items():
        readings = _numbers(numbers[name], marks, point) or _booleans(cells) or list(_date_readings(cells))
        if unclear := [cell for cell in cells for other in readings[1:] if other.get(cell) != readings[0].get(cell)]:
            cell = min(unclear)
            either = " or ".join(str(reading.get(cell)) for reading in readings[:2])
            notice(f"column {name!r} stays text, as {cell!r} could be {either}; write it in one of these forms")
        elif readings and cells:
            typed[name] = dict.fromkeys(columns[name] - cells) | readings[0]
            if words := cells - readings[0].keys():
                notice(f"column {name!r} holds numbers, but cells such as {min(words)!r:.60} stay text")
    return typed


def _are_versions(name: str, cells: set[str]) -> bool:
    """Only a column's name can tell that its 3.10 is not 3.1."""
    return bool(re.search(r"(?i)version|release|revision", name)) and any("." in cell for cell in cells)


def _number_readings(cells: set[str]) -> dict[str, Values]:
    """The column as numbers, under each decimal mark that fits best. A few cells such as "on request" stay text."""
    plain, currencies = {}, set()
    for cell in cells:
        if len(cell) < 40:
            plain[cell] = _ACCOUNTING_MINUS.sub(r"-\1\2", unicodedata.normalize("NFKC", cell).replace("−", "-"))
            if currency := _CURRENCY.search(plain[cell]):
                currencies.add(currency[2] or currency[3])
                plain[cell] = _CURRENCY.sub(r"\1", plain[cell])
    fits = {mark: [cell for cell in plain if form.fullmatch(plain[cell])] for mark, form in _NUMBERS.items()}
    best = max(fits.values(), key=len)
    if 2 * len(best) <= len(cells) or len(currencies) > 1 or any(map(_CODE.fullmatch, cells.difference(best))):
        return {}
    return {mark: {c: _number(plain[c], mark) for c in fit} for mark, fit in fits.items() if len(fit) == len(best)}


def _number(text: str, mark: str) -> int | float | None:
    digits = re.sub(rf"[^-+\deE{mark}]", "", text).replace(mark, ".")
    if digits.lstrip("-").isdigit():
        return int(digits)
    return float(digits) if math.isfinite(float(digits)) else None


def _numbers(readings: dict[str, Values], marks: set[str], point: bool) -> list[Values]:
    """Where `1,234` or `1.234` has two readings, the decimal mark of the table's other columns decides."""
    if len(readings) == 2 and len(marks) == 1:
        return [readings[mark] for mark in marks]
    if len(readings) == 2 and point and not any("," in cell for cell in readings["."]):
        return [readings["."]]
    return list(readings.values())


def _booleans(cells: set[str]) -> list[Values]:
    return [{c: _BOOLEANS[c.lower()] for c in cells}] if all(c.lower() in _BOOLEANS for c in cells) else []


def _date_readings(cells: set[str]) -> Iterator[Values]:
    for day in _DAYS.split("|"):
        with suppress(ValueError):
            yield {cell: _date(cell, day) for cell in cells}


def _date(cell: str, day: str) -> str:
    for time in _TIMES[1:] if ":" in cell else _TIMES[:1]:
        with suppress(ValueError):
            moment = datetime.strptime(cell, day + time)
            return moment.isoformat() if time else moment.date().isoformat()
    raise ValueError(cell)
