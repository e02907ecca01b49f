"""Metadata as it is stored: JSON in which dates keep their type."""

import math
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import numpy as np
import orjson

from . import limits
from .documents import utf8
from .errors import InvalidInput

_TIME_KEY = "\0time"  # a date is stored as {_TIME_KEY: its ISO form}; users' keys cannot start with NUL
_RESERVED = b'"\\u0000'


def encode(metadata: Mapping[str, Any]) -> bytes:
    """Check metadata and give its stored form."""
    if not isinstance(metadata, dict | Mapping):
        raise InvalidInput(f"'metadata' must be a dict, not {type(metadata).__name__}")
    try:
        stored = orjson.dumps(metadata)
        shallow = stored.count(b"{") + stored.count(b"[") <= limits.METADATA_DEPTH
        plain = shallow and _RESERVED not in stored and orjson.loads(stored) == metadata
    except TypeError:
        plain = False
    if not plain:  # orjson would change or refuse something: look at each value
        stored = orjson.dumps(_to_json(metadata, "metadata", 1))
    limits.enforce(len(stored), limits.METADATA_BYTES, "bytes of metadata", "move long values into the text")
    return stored


def decode(stored: bytes) -> dict[str, Any]:
    metadata = orjson.loads(stored)
    return _with_times(metadata) if _RESERVED in stored else metadata


def scalar(value: object, place: str) -> bool | int | float | str | date | None:
    """Check a single value of metadata or of a filter. NumPy scalars become Python's."""
    if isinstance(value, np.generic):
        value = (value.astype("datetime64[us]") if isinstance(value, np.datetime64) else value).item()
    if isinstance(value, str):
        utf8(value, place)
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise InvalidInput(f"{place} is {value}; use None for a missing number")
    elif isinstance(value, int):
        if not -(2**63) <= value < 2**64:
            raise InvalidInput(f"{place} does not fit in 64 bits; give it as a string")
    elif not (value is None or isinstance(value, date)):
        raise InvalidInput(f"{place} is a {type(value).__name__}; use a string, number, boolean, date or None")
    return value


def _to_json(value: Any, place: str, depth: int) -> Any:
    if not isinstance(value, Mapping | list | tuple | np.ndarray):
        value = scalar(value, place)
        return {_TIME_KEY: value.isoformat()} if isinstance(value, date) else value
    limits.enforce(depth, limits.METADATA_DEPTH, "levels of nested metadata", "flatten it")
    if not isinstance(value, Mapping):
        return [_to_json(member, place, depth + 1) for member in value]
    for key in value:
        if not isinstance(key, str) or key.startswith("\0"):
            raise InvalidInput(f"{place} has the key {key!r:.60}; keys are strings that do not start with NUL")
    return {
        utf8(key, f"a key of {place}").decode(): _to_json(member, f"{place}[{key!r:.60}]", depth + 1)
        for key, member in value.items()
    }


def _with_times(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_times(member) for member in value]
    if not isinstance(value, dict):
        return value
    if _TIME_KEY in value:
        return (datetime if "T" in value[_TIME_KEY] else date).fromisoformat(value[_TIME_KEY])
    return {key: _with_times(member) for key, member in value.items()}
