"""A segment's arrays, and the file that holds them. docs/format.md describes the layout."""

import mmap
import os
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from xxhash import xxh3_64, xxh3_64_intdigest

from ...analysis.analyzer import ANALYZER_VERSION
from ...errors import CorruptIndex

SEGMENT_VERSION = 2

_MAGIC = b"twinseek"
_PREAMBLE = struct.Struct("<8sHHIQQ")  # magic, both versions, the header's size and checksum, the body's checksum
_ALIGNMENT = 64


class Arrays(NamedTuple):
    """A segment. Its rows follow the order of the passages in SQLite."""

    numbers: np.ndarray  # each row's number in SQLite
    ids: np.ndarray  # each row's document id, as UTF-8, end to end
    id_offsets: np.ndarray
    positions: np.ndarray
    ranks: np.ndarray  # each row's place in the order of id and position
    lengths: np.ndarray
    tokens: np.ndarray  # each row's tokens, with terms as their index in the dictionary
    token_offsets: np.ndarray
    dictionary: np.ndarray  # sorted terms, from 0
    starts: np.ndarray  # of each term's postings
    peaks: np.ndarray
    posting_rows: np.ndarray
    posting_counts: np.ndarray
    posting_lengths: np.ndarray  # each posting's copy of its row's length, so that scoring reads forwards
    fields: np.ndarray  # sorted field terms, end to end
    field_offsets: np.ndarray
    field_starts: np.ndarray  # of each field term's rows
    field_rows: np.ndarray
    vectors: np.ndarray  # the bits of float16
    centre: np.ndarray
    codes: np.ndarray
    factors: np.ndarray
    sample_keys: np.ndarray  # ascending
    sample_rows: np.ndarray


class SegmentFile:
    """An open, mapped file. Opening checks the header and the size, and reads nothing else."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            magic, *versions, size, header_sum, self._body_sum = _PREAMBLE.unpack_from(self._map)
        except FileNotFoundError:
            raise CorruptIndex(f"segment {path.name} is missing") from None
        except (ValueError, struct.error):
            raise CorruptIndex(f"segment {path.name} is cut short") from None
        header = self._map[_PREAMBLE.size : _PREAMBLE.size + size]
        if magic != _MAGIC or xxh3_64_intdigest(header) != header_sum:
            raise CorruptIndex(f"segment {path.name} has a damaged header")
        if versions != [SEGMENT_VERSION, ANALYZER_VERSION]:
            raise CorruptIndex(f"segment {path.name} was written by another version")
        self._body = at = _padded(_PREAMBLE.size + size)
        arrays = []
        for dtype, shape in orjson.loads(header):
            try:
                arrays.append(np.ndarray(shape, dtype, self._map, at))
            except (TypeError, ValueError):
                raise CorruptIndex(f"segment {path.name} is cut short") from None
            at += _padded(arrays[-1].nbytes)
        self.arrays = Arrays(*arrays)

    def whole(self) -> bool:
        """Whether the file still has its size. Reading a mapped file that was cut would kill the process."""
        return self._map.size() >= len(self._map)

    def verify(self) -> None:
        if xxh3_64_intdigest(memoryview(self._map)[self._body :]) != self._body_sum:
            raise CorruptIndex(f"segment {self.path.name} does not match its checksum")


def write_segment(path: Path, arrays: Arrays) -> None:
    """Write a new file, and sync it and its folder, so that a commit may name it."""
    header = orjson.dumps([[array.dtype.str, array.shape] for array in arrays])
    body_sum = xxh3_64()
    with path.open("xb") as file:
        file.seek(_padded(_PREAMBLE.size + len(header)))
        for array in arrays:
            for data in (array.reshape(-1).view(np.uint8).data, bytes(_padded(array.nbytes) - array.nbytes)):
                file.write(data)
                body_sum.update(data)
        file.seek(0)
        sums = xxh3_64_intdigest(header), body_sum.intdigest()
        file.write(_PREAMBLE.pack(_MAGIC, SEGMENT_VERSION, ANALYZER_VERSION, len(header), *sums) + header)
        file.flush()
        os.fsync(file.fileno())
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _padded(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT
