"""Add records from files: all are checked before the first is written, and then they are committed in batches."""

import pickle
import time
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from tempfile import SpooledTemporaryFile

import numpy as np

from ..documents import Document, unit_vectors
from ..errors import InvalidInput, StoreError
from ..metadata import encode
from ..progress import Progress, silent
from .pipeline import Entry, Writer, Written, batches

_IN_MEMORY = 32_000_000  # bytes; more records than this wait in a temporary file
_COMMIT_SECONDS = 30  # of work: rarer commits make a bulk load faster, and an interruption loses none of its vectors


class CheckedRecords:
    """Documents that an index cannot refuse halfway through. They are read once, so they may come from a pipe."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._batches = 0
        self.blanks = 0  # records that no search can find
        self._ids = array("q")  # hashes, which take little room
        self._places: dict[int, str] = {}  # of the first record with each size of vector; 0 stands for none

    def __len__(self) -> int:
        return len(self._ids)

    def close(self) -> None:
        self._file.close()

    @property
    def repeats(self) -> int:
        """How many records are replaced by a later one with the same id."""
        return int(np.count_nonzero(np.diff(np.sort(self._ids)) == 0))

    def take(self, placed: Iterable[tuple[str, Document]], progress: Progress = silent) -> None:
        """Check documents and keep them. An error names the place that came with the document."""
        for batch in batches(Entry(self._checked(place, document)) for place, document in placed):
            rows = [(d.id, d.text, d.title, d.metadata, d.vector) for d, _, _ in batch]  # type: ignore[union-attr]
            try:
                pickle.dump(rows, self._file)
            except OSError as error:
                raise StoreError(f"cannot stage the input: {error.strerror}; set TMPDIR to a larger disk") from None
            self._batches += 1
            progress("records checked", len(self), None)

    def write(self, writer: Writer, progress: Progress = silent) -> Written:
        self._check_vectors(writer)
        entries, total = self._entries(), Written()

        def report(unit: str, done: int, _: int | None) -> None:
            progress(unit, total.documents + done, len(self))

        for first in entries:
            written = writer.write(_until(time.monotonic() + _COMMIT_SECONDS, chain([first], entries)), progress=report)
            total.documents += written.documents
            total.passages += written.passages
            total.embedded += written.embedded
        return total

    def _checked(self, place: str, document: Document) -> Document:
        size = 0
        try:
            if document.metadata:
                encode(document.metadata)
            if document.vector is not None:
                [document.vector] = unit_vectors([document.vector], np.float32, "the vector")
                size = np.size(document.vector)
        except InvalidInput as error:
            raise type(error)(f"{place}: {error}") from None
        if size not in self._places:
            if size and (usual := max(self._places, default=0)):
                raise _wrong_size(place, size, f"{self._places[usual]} has {usual}")
            self._places[size] = place
        self.blanks += not (size or document.text or document.title)
        self._ids.append(hash(document.id))
        return document

    def _check_vectors(self, writer: Writer) -> None:
        with writer.store.snapshot() as snapshot:
            expected = snapshot.settings["dimensions"]
        size = max(self._places, default=0)
        if expected is None and size:
            expected = writer.model.embed_queries(["text"]).shape[1] if writer.model else size
        if size and size != expected:
            raise _wrong_size(self._places[size], size, f"those of the index have {expected or 'none'}")
        if expected and 0 in self._places and not writer.model:
            raise InvalidInput(f"{self._places[0]}: it has no vector, and the index has no model; give each record one")

    def _entries(self) -> Iterator[Entry]:
        self._file.seek(0)
        for _ in range(self._batches):
            yield from (Entry(Document(*row)) for row in pickle.load(self._file))


def _wrong_size(place: str, size: int, other: str) -> InvalidInput:
    return InvalidInput(
        f"{place}: the vector has {size} numbers, but {other}; "
        "use one model for all, and build an index for your own vectors with --model none"
    )


def _until(deadline: float, entries: Iterator[Entry]) -> Iterator[Entry]:
    while run := list(islice(entries, 64)):
        yield from run
        if time.monotonic() > deadline:
            return
