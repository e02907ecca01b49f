"""Where the batches of a write wait on disk until its commit."""

import marshal
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ..errors import StoreError
from .records import Batch, DocumentRecord, PassageRecord, batch_of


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
            with on_disk(self._folder):
                self._file = self._file or tempfile.TemporaryFile(dir=self._folder, buffering=1 << 16)  # noqa: SIM115
                self._sizes.append(self._file.write(data))
                self._file.flush()
        self._last = batch

    def __iter__(self) -> Iterator[Batch]:
        if self._file:
            self._file.seek(0)
            for size in self._sizes:
                documents, passages, vectors = marshal.loads(self._file.read(size))
                yield batch_of(
                    list(map(DocumentRecord._make, documents)), list(map(PassageRecord._make, passages)), vectors
                )
        if self._last:
            yield self._last

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # a full disk has been reported already
                self._file.close()


@contextmanager
def on_disk(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except (OSError, sqlite3.Error) as error:
        raise StoreError(
            f"cannot stage the write in {folder} ({getattr(error, 'strerror', None) or error}); "
            "nothing was changed, so free space, allow writing, or delete that folder, and try again"
        ) from error
