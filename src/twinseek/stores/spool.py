"""Where the batches of a write wait on disk until its commit."""

import marshal
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ..errors import StoreError
from .records import Batch, DocumentRecord, PassageRecord, batch_of


class Tape:
    """Plain values in order, in a temporary file that has no name, so that nothing else can read or change it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []

    def append(self, value: Any) -> None:
        self._sizes.append(self._file.write(marshal.dumps(value, 2)))
        self._file.flush()

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        return (marshal.loads(self._file.read(size)) for size in self._sizes)

    def close(self) -> None:
        with suppress(OSError):  # a full disk has been reported already
            self._file.close()


class Spool:
    """Batches in order. All but the last lie on a tape."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._last: Batch | None = None
        self._tape: Tape | None = None

    def append(self, batch: Batch) -> None:
        if last := self._last:
            vectors = None if last.vectors is None else last.vectors.tobytes()
            with on_disk(self._folder):
                self._tape = self._tape or Tape(tempfile.TemporaryFile(dir=self._folder))  # noqa: SIM115
                self._tape.append((list(map(tuple, last.documents)), list(map(tuple, last.passages)), vectors))
        self._last = batch

    def __iter__(self) -> Iterator[Batch]:
        for documents, passages, vectors in self._tape or ():
            yield batch_of(
                list(map(DocumentRecord._make, documents)), list(map(PassageRecord._make, passages)), vectors
            )
        if self._last:
            yield self._last

    def close(self) -> None:
        if self._tape:
            self._tape.close()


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
