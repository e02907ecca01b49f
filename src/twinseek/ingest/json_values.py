"""The values in a JSON or JSON Lines file, each with its place."""

import codecs
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import orjson

from .. import limits
from ..errors import InvalidInput
from .loading import decode
from .rows import unfenced


def parse_json(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise _not_json(error, error.lineno) from None


def json_values(stream: IO[bytes]) -> Iterator[tuple[int, Any]]:
    """Each line's number and value, streamed. A file that is one value over many lines has the number 0."""
    first = _line(stream).removeprefix(codecs.BOM_UTF8)
    if _is_json(first):
        yield from _by_line(chain([first], iter(lambda: _line(stream), b"")))
        return
    data = first + stream.read(limits.FILE_BYTES + 1)
    limits.enforce(len(data), limits.FILE_BYTES, "bytes of JSON", "write one JSON object on each line, from line 1")
    text = unfenced(decode(data))
    if not text.strip() or _is_json(text.lstrip().partition("\n")[0]):
        yield from _by_line(iter(text.split("\n")))
    else:
        yield 0, parse_json(text)


def _line(stream: IO[bytes]) -> bytes:
    line = stream.readline(limits.FILE_BYTES + 1)
    if len(line) > limits.FILE_BYTES:
        limits.enforce(len(line), limits.FILE_BYTES, "bytes in a line", "write one JSON object on each line")
    return line


def _is_json(line: bytes | str) -> bool:
    try:
        orjson.loads(line)
    except orjson.JSONDecodeError:
        return False
    return True


def _by_line(lines: Iterator[bytes | str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        try:
            yield number, orjson.loads(line)
        except orjson.JSONDecodeError as error:
            if line.strip():
                raise _not_json(error, number) from None


def _not_json(error: orjson.JSONDecodeError, line: int) -> InvalidInput:
    near = error.doc[max(0, error.pos - 20) : error.pos + 20].strip()
    return InvalidInput(
        f"line {line} is not JSON: {error.msg}{f' near {near!r}' if near else ''}; "
        "JSON is UTF-8 text and has no comments, trailing commas or NaN"
    )
