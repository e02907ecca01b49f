"""Arrays and vectors in PostgreSQL's binary form, made without a Python object for each number."""

import struct
from collections.abc import Collection

import numpy as np
from psycopg.adapt import Dumper
from psycopg.postgres import types
from psycopg.pq import Format

HALFVEC_HEADER = 4  # bytes: the dimensions, and a spare field


class Binary(bytes):
    """A parameter that is already encoded. The statement must cast it to its type."""


class BinaryDumper(Dumper):
    format = Format.BINARY

    def dump(self, value: Binary) -> bytes:
        return value


def bigints(values: np.ndarray | list[int]) -> Binary:
    return _numbers(values, "int8", ">i8")


def doubles(values: np.ndarray) -> Binary:
    return _numbers(values, "float8", ">f8")


def byteas(values: Collection[bytes]) -> Binary:
    return _array("bytea", len(values), b"".join([len(value).to_bytes(4) + value for value in values]))


def halfvec(vector: np.ndarray) -> Binary:
    return Binary(struct.pack(">hh", len(vector), 0) + vector.astype(">f2").tobytes())


def halves(sent: list[bytes]) -> np.ndarray:
    """What `halfvec_send` gave for vectors of one size, as float16 rows."""
    if not sent:
        return np.empty((0, 0), np.float16)
    rows = np.frombuffer(b"".join(sent), ">u2").reshape(len(sent), -1)
    return rows[:, HALFVEC_HEADER // 2 :].astype(np.uint16).view(np.float16)


def _numbers(values: np.ndarray | list[int], element: str, dtype: str) -> Binary:
    cells = np.empty(len(values), [("size", ">i4"), ("value", dtype)])
    cells["size"], cells["value"] = 8, values
    return _array(element, len(cells), cells.tobytes())


def _array(element: str, count: int, cells: bytes) -> Binary:
    """One dimension, no nulls, counted from 1."""
    return Binary(struct.pack(">iiIii", 1, 0, types[element].oid, count, 1) + cells)
