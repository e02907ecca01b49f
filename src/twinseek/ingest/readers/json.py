"""JSON and JSON Lines, as `key: value` lines with a section for each record."""

import io
from collections.abc import Iterator
from typing import Any

import orjson

from ...documents import Document
from ..json_values import json_values
from .names import defined_names
from .outline import Outline

_KEYS = ("id", "_id", "key", "name", "title")
_WHOLE_CHARACTERS = 1000  # an object that is shorter stays in one section


def read(data: bytes, path: str) -> Document:
    outline = Outline(path)
    values = list(json_values(io.BytesIO(data)))
    for line, value in values:
        if len(values) > 1 or (line and not path.lower().endswith(".json")):
            _record(outline, value, "", lines=(line, line))
        else:
            _tree(outline, value, "")
    return outline.document()


def _tree(outline: Outline, value: Any, pointer: str) -> None:
    """Split lists of records and long objects. A section's anchor is its JSON Pointer (RFC 6901)."""
    if _has_records(value):
        for number, member in enumerate(value):
            _record(outline, member, f"{pointer}/{number}")
    elif isinstance(value, dict) and (
        len(orjson.dumps(value)) > _WHOLE_CHARACTERS or any(map(_has_records, value.values()))
    ):
        nested = {key: part for key, part in value.items() if isinstance(part, dict) or _has_records(part)}
        _record(outline, {key: part for key, part in value.items() if key not in nested}, pointer)
        for key, part in nested.items():
            inner = f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
            outline.heading(inner.count("/"), key, inner)
            _tree(outline, part, inner)
    else:
        _record(outline, value, pointer)


def _has_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(member, dict) for member in value)


def _record(outline: Outline, value: Any, pointer: str, **place: Any) -> None:
    keys = [value[key] for key in _KEYS if isinstance(value.get(key), str | int)] if isinstance(value, dict) else []
    outline.begin(tuple(name for key in keys for name in defined_names(str(key), heading=True)), pointer, **place)
    outline.paragraph("\n".join(_flattened(value, "")))


def _flattened(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for inner, part in value.items():
            yield from _flattened(part, f"{key}.{inner}" if key else inner)
    elif isinstance(value, list) and any(isinstance(member, dict | list) for member in value):
        for member in value:
            yield from _flattened(member, key)
    elif value not in (None, "", []) and not (key == "vector" and isinstance(value, list)):
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        yield f"{key}: {text}" if key else text
