"""Where a write waits on disk until its commit: its batches, and the vectors that a retry can use again."""

import marshal
import sqlite3
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import StoreError
from ..stores.records import Batch, DocumentRecord, PassageRecord

_VECTORS = "vectors.db"


class Spool:
    """Batches in order. All but the last lie in a file that has no name, so nothing else can read or change it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._last: Batch | None = None
        self._file: IO[bytes] | None = None
        self._sizes: list[int] = []

    def append(self, batch: Batch) -> None:
        if last := self._last:
            vectors = None if last.vectors is None else last.vectors.tobytes()
            data = marshal.dumps((list(map(tuple, last.documents)), list(map(tuple, last.passages)), vectors), 2)
            with _on_disk(self._folder):
                self._file = self._file or tempfile.TemporaryFile(dir=self._folder, buffering=1 << 16)  # noqa: SIM115
                self._sizes.append(self._file.write(data))
                self._file.flush()
        self._last = batch

    def __iter__(self) -> Iterator[Batch]:
        if self._file:
            self._file.seek(0)
            for size in self._sizes:
                documents, passages, vectors = marshal.loads(self._file.read(size))
                yield Batch(
                    list(map(DocumentRecord._make, documents)),
                    list(map(PassageRecord._make, passages)),
                    np.frombuffer(vectors, np.float16).reshape(len(passages), -1) if vectors else None,
                )
        if self._last:
            yield self._last

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a full disk has been reported already
                self._file.close()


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
        with _on_disk(self._folder), closing(sqlite3.connect(self._folder / _VECTORS, 60)) as connection, connection:
            connection.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, owner INTEGER, vector BLOB)"
            )
            yield connection


@contextmanager
def _on_disk(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except (OSError, sqlite3.Error) as error:
        raise StoreError(
            f"cannot stage the write in {folder} ({getattr(error, 'strerror', None) or error}); "
            "nothing was changed, so free space, allow writing, or delete that folder, and try again"
        ) from error
