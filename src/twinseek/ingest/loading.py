"""A file's bytes and text, within the limits on size."""

import io
import zipfile
from pathlib import Path

from .. import limits
from ..errors import InvalidInput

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
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def unzipped(data: bytes) -> io.BytesIO:
    """An Office file to parse, once it is known not to unpack past the limit."""
    if data.startswith(_COMPOUND_FILE):
        raise InvalidInput("it is encrypted or in a format from before 2007; save it anew without a password")
    stream = io.BytesIO(data)
    try:
        with zipfile.ZipFile(stream) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        raise InvalidInput("it is damaged or is not an Office file; save it anew") from None
    limits.enforce(size, limits.EXPANDED_BYTES, "unpacked bytes", "split the file")
    stream.seek(0)
    return stream
