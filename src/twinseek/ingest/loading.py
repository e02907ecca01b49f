"""A file's bytes and text, within the limits on size."""

import io
import zipfile
from pathlib import Path

from .. import limits
from ..errors import InvalidInput

MARKUP_BYTES = 100_000_000  # of a DOCX or PPTX, whose parsed XML takes ten times as much memory

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # how Office wraps an encrypted file, and its formats from before 2007


def load(path: Path) -> bytes:
    try:
        limits.enforce(path.stat().st_size, limits.FILE_BYTES, "bytes in the file", "split it")
        return path.read_bytes()
    except OSError as error:
        raise InvalidInput(f"it cannot be read: {error.strerror}") from error


def decode(data: bytes) -> str:
    """Text in any common encoding, with `\\n` for each line end."""
    import chardet

    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        prefer_superset=True,
        exclude_encodings=("utf-7", "hz"),  # plain ASCII can pass for these
    )
    try:
        text = data.decode(found["encoding"] or "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"byte {error.start:,} is not text in any known encoding; save the file as UTF-8") from None
    if found["encoding"] and not found["encoding"].lower().startswith("utf"):
        _refuse_damaged_utf8(data)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def _refuse_damaged_utf8(data: bytes) -> None:
    """One stray byte makes UTF-8 pass for another encoding, in which each of its accented letters reads wrongly."""
    text = data.decode(errors="replace")
    stray = text.count("\ufffd")
    if stray and len(text) - len(text.encode("ascii", "ignore")) > 4 * stray:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise InvalidInput(f"line {line} is not UTF-8, as the rest is; mend it, or save the whole file as UTF-8")


def unzipped(data: bytes) -> io.BytesIO:
    """An Office file to parse, once it is known not to unpack past the limit."""
    if data.startswith(_COMPOUND_FILE):
        raise InvalidInput("it is encrypted or in a format from before 2007; save it anew without a password")
    stream = io.BytesIO(data)
    try:
        with zipfile.ZipFile(stream) as archive:
            sizes = [(member.filename, member.file_size) for member in archive.infolist()]
    except zipfile.BadZipFile:
        raise InvalidInput("it is damaged or is not an Office file; save it anew") from None
    limits.enforce(sum(size for _, size in sizes), limits.EXPANDED_BYTES, "unpacked bytes", "split the file")
    markup = sum(size for name, size in sizes if name.endswith(".xml") and name.startswith(("word/", "ppt/")))
    limits.enforce(markup, MARKUP_BYTES, "unpacked bytes of XML", "split the file")
    stream.seek(0)
    return stream
