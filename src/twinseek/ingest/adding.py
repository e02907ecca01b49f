"""Add records from files: all are checked before the first is written, and then they are committed in batches."""

import time
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice, starmap
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from ..documents import Document, unit_vectors
from ..errors import InvalidInput, StoreError
from ..metadata import encode
from ..progress import Progress, silent
from ..runs import runs
from ..stores.spool import Tape
from .pipeline import Writer
from .preparation import Entry, Written

_Row = tuple[str, str, str, dict[str, Any], bytes]  # a document whose metadata is JSON, with its vector packed
_RUN = 1000, 2_000_000  # records and characters that are set aside at once
_IN_MEMORY = 32_000_000  # bytes; more records than this wait in a temporary file
_COMMIT_SECONDS = 30  # of work: rarer commits make a bulk load faster, and an interruption loses none of its vectors


class CheckedRecords:
    """Documents that an index cannot refuse halfway through. They are read once, so they may come from a pipe."""

    def __init__(self) -> None:
        self._tape = Tape(SpooledTemporaryFile(_IN_MEMORY))  # noqa: SIM115
        self.blanks = 0  # records that no search can find
        self._ids = array("q")  # hashes, which take little room
        self._places: dict[int, str] = {}  # of the first record with each size of vector; 0 stands for none

    def __len__(self) -> int:
        return len(self._ids)

    def close(self) -> None:
        self._tape.close()

    @property
    def repeats(self) -> int:
        """How many records are replaced by a later one with the same id."""
        return int(np.count_nonzero(np.diff(np.sort(self._ids)) == 0))

    def take(self, placed: Iterable[tuple[str, Document]], progress: Progress = silent) -> None:
        """Check documents and keep them. An error names the place that came with the document."""
        for rows in runs(starmap(self._checked, placed), *_RUN, lambda row: len(row[1])):
            try:
                self._tape.append(rows)
            except OSError as error:
                raise StoreError(f"cannot stage the input: {error.strerror}; set TMPDIR to a larger disk") from None
            progress("records checked", len(self), None)

    def write(self, writer: Writer, progress: Progress = silent) -> Written:
        self._check_vectors(writer)
        entries, total = self._entries(), Written()

        def report(unit: str, done: int, _: int | None) -> None:
            progress(unit, total.documents + done, len(self))

        with writer.loading():
            for first in entries:
                run = _until(time.monotonic() + _COMMIT_SECONDS, chain([first], entries))
                written = writer.write(run, progress=report)
                total.documents += written.documents
                total.passages += written.passages
                total.embedded += written.embedded
        return total

    def _checked(self, place: str, document: Document) -> _Row:
        size, packed = 0, b""
        try:
            if document.metadata:
                encode(document.metadata)
            if document.vector is not None:
                [vector] = unit_vectors([document.vector], np.float32, "the vector")
                size, packed = len(vector), vector.tobytes()
        except InvalidInput as error:
            raise type(error)(f"{place}: {error}") from None
        if size not in self._places:
            if size and (usual := max(self._places, default=0)):
                raise _wrong_size(place, size, f"{self._places[usual]} has {usual}")
            self._places[size] = place
        self.blanks += not (size or document.text or document.title)
        self._ids.append(hash(document.id))
        return document.id, document.text, document.title, document.metadata, packed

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
        for id, text, title, metadata, packed in chain.from_iterable(self._tape):
            yield Entry(Document(id, text, title, metadata, np.frombuffer(packed, np.float32) if packed else None))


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
