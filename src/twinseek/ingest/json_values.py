"""The values in a JSON or JSON Lines file, each with its place."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

import orjson

from .. import limits
from ..errors import InvalidInput
from .loading import decode
from .rows import unfenced

_STRING = r'("(?:[^"\\\n]++|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(_STRING + r"|(?<![\[{,]),(?=\s*+[\]}])")
_NOT_FINITE = re.compile(_STRING + r"|\bNaN\b|-?\bInfinity\b")


def json_values(stream: IO[bytes]) -> Iterator[tuple[int, Any]]:
    """Each line's number and value, streamed. A file that is one value over many lines has the number 0."""
    first = _line(stream).removeprefix(codecs.BOM_UTF8)
    if _is_json(first):
        yield from _by_line(chain([first], iter(lambda: _line(stream), b"")))
        return
    data = first + stream.read(limits.FILE_BYTES + 1)
    limits.enforce(len(data), limits.FILE_BYTES, "bytes of JSON", "write one JSON object on each line, from line 1")
    text = unfenced(decode(data))
    try:
        yield 0, orjson.loads(text)
    except orjson.JSONDecodeError:
        text = _strict(text)
        if not text.strip() or _is_json(text.lstrip().partition("\n")[0]):
            yield from _by_line(text.split("\n"))
        else:
            yield 0, _parsed(text, 1)


def unwrapped(value: Any) -> Any:
    """The records in a wrapper such as `{"count": 2, "items": [...]}`. Any other value stays as it is."""
    parts = value.values() if isinstance(value, dict) else ()
    lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    return lists[0] if len(lists) == 1 else value


def _strict(text: str) -> str:
    """Without the comments and trailing commas of settings files, and with null where Python writes NaN."""
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return _NOT_FINITE.sub(lambda found: found[1] or "null", _TRAILING_COMMA.sub(r"\1", text))


def _line(stream: IO[bytes]) -> bytes:
    line = stream.readline(limits.FILE_BYTES + 1)
    if len(line) > limits.FILE_BYTES:
        limits.enforce(len(line), limits.FILE_BYTES, "bytes in a line", "write one JSON object on each line")
    return line


def _is_json(line: bytes | str) -> bool:
    try:
        return any(_by_line([line]))
    except InvalidInput:
        return False


def _by_line(lines: Iterable[bytes | str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        try:
            yield number, orjson.loads(line)
        except orjson.JSONDecodeError:
            try:
                text = _strict(line if isinstance(line, str) else line.decode().removeprefix("\ufeff")).strip()
            except UnicodeDecodeError:
                raise InvalidInput(f"line {number} is not UTF-8; save the file in that encoding") from None
            if text:
                yield number, _parsed(text, number)


def _parsed(text: str, line: int) -> Any:
    """`text` starts on that line."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        near = text[max(0, error.pos - 20) : error.pos + 20].strip()
        raise InvalidInput(f"line {line + error.lineno - 1} is not JSON: {error.msg} near {near!r}; mend it") from None
