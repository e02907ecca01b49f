"""The vectors of an unfinished write, which a retry can use again."""

import sqlite3
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from ..errors import StoreError
from ..stores.spool import on_disk

_VECTORS = "vectors.db"


class StagedVectors:
    """Vectors by the digest of their model and text. They outlive a failed write, and go once it has succeeded."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._owner, self._used = folder, uuid.uuid4().int >> 65, False

    def take(self, digests: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        if not (digests and (self._folder / _VECTORS).exists()):
            return {}
        with self._connection() as connection:
            query = "SELECT digest, vector FROM vectors WHERE digest = ?"
            found = dict(row for digest in digests for row in connection.execute(query, [digest]))
            connection.executemany("UPDATE vectors SET owner = ? WHERE digest = ?", [(self._owner, d) for d in found])
        self._used |= bool(found)
        return {digest: np.frombuffer(vector, np.float16) for digest, vector in found.items()}

    def put(self, vectors: dict[bytes, np.ndarray]) -> None:
        rows = [(digest, self._owner, vector.tobytes()) for digest, vector in vectors.items()]
        with self._connection() as connection:
            connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        self._used = True

    def release(self, everything: bool = False) -> None:
        """Forget this write's vectors, or also those that other writes left."""
        if (self._used or everything) and (self._folder / _VECTORS).exists():
            with suppress(StoreError), self._connection() as connection:  # the commit stands, whatever happens here
                connection.execute("DELETE FROM vectors WHERE owner = ? OR ?", [self._owner, everything])

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        path = self._folder / _VECTORS
        with on_disk(self._folder), closing(sqlite3.connect(path, timeout=60)) as connection, connection:
            connection.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, owner INTEGER, vector BLOB)"
            )
            yield connection
