"""Field terms: metadata values as byte strings that sort as the values do.

A field term is a hash of the field's dotted path, a byte for the type, and the value. Every filter is then a
choice or a range of field terms, so a store needs no schema and no knowledge of types.
"""

import re
import struct
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any

from xxhash import xxh3_64_digest, xxh3_128_digest

from . import limits

PRESENT, NULL, BOOLEAN, NUMBER, TEXT, TIME = b"p", b"0", b"b", b"n", b"s", b"t"
KIND_BYTES = 9  # the path's hash and the type: terms that share these bytes are comparable

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:$|[T ]\d)", re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def field_terms(metadata: Mapping[str, Any]) -> set[bytes]:
    """All the terms under which filters find this metadata."""
    terms: set[bytes] = set()
    for key, value in metadata.items():
        _collect(key, value, terms)
    return terms


@lru_cache(maxsize=4096)
def field(path: str) -> bytes:
    return xxh3_64_digest(path.encode())


def value_term(value: bool | int | float | str | date | None) -> bytes:
    """The type and value part of a field term."""
    if isinstance(value, str):
        text = value.encode()
        if len(text) > limits.FILTER_BOUND_BYTES:  # servers cannot index long values; the hash keeps equality exact
            text = text[: limits.FILTER_BOUND_BYTES] + b"\0" + xxh3_128_digest(text)
        return TEXT + text
    if value is None:
        return NULL
    if isinstance(value, bool):
        return BOOLEAN + bytes([value])
    if isinstance(value, date):
        microseconds = (moment_of(value) - _EPOCH) // timedelta(microseconds=1)
        return TIME + (microseconds + 2**63).to_bytes(8)
    return _number_term(value)


def moment_of(value: date) -> datetime:
    """A date starts at midnight, and a time without a zone is in UTC."""
    moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def as_time(text: str) -> datetime | None:
    """The time that `YYYY-MM-DD[T…]` stands for, or None for any other text."""
    if _ISO_DATE.match(text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    return None


@lru_cache(maxsize=4096)
def _number_term(number: int | float) -> bytes:
    nearest = float(number) + 0.0  # -0.0 becomes 0.0
    bits = int.from_bytes(struct.pack(">d", nearest))
    ordered = bits ^ (2**64 - 1 if nearest < 0 else 2**63)
    lost = number - int(nearest) if isinstance(number, int) else 0  # what a float cannot hold of a 64-bit integer
    return NUMBER + struct.pack(">QH", ordered, lost + 2**15)


def _collect(path: str, value: Any, terms: set[bytes]) -> None:
    name = field(path)
    terms.add(name + PRESENT)
    if isinstance(value, list):
        for member in value:
            _collect(path, member, terms)
    elif isinstance(value, dict):
        for key, member in value.items():
            _collect(f"{path}.{key}", member, terms)
    else:
        terms.add(name + value_term(value))
        # A date is found as a time and as text, whichever way it was given.
        if isinstance(value, str):
            if moment := as_time(value):
                terms.add(name + value_term(moment))
        elif isinstance(value, date):
            terms.add(name + value_term(value.isoformat()))
