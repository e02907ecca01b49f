"""Documents and passages in the plain form that every store keeps."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
import orjson

from .. import metadata
from ..documents import Document
from ..fields import field_terms
from ..filters import Filter, matches
from ..passages import Citation, Passage

SCAN_DOCUMENTS, SCAN_SIZE = 1000, 8_000_000  # the most in one batch of a scan


class DocumentRecord(NamedTuple):
    id: str
    title: str
    text: str
    metadata: bytes  # see `metadata.encode`
    passages: int  # how many it has; may be none
    source: str | None = None  # the synced folder that owns it
    stamp: str | None = None  # what sync knows of its file

    @property
    def size(self) -> int:
        """About how much memory it takes."""
        return len(self.text) + len(self.metadata)

    def document(self) -> Document:
        return Document(self.id, self.text, self.title, metadata.decode(self.metadata))

    def passes(self, where: Filter | None) -> bool:
        return passes(self.metadata, where)


def passes(stored: bytes, where: Filter | None) -> bool:
    """Whether a document with this stored metadata passes a filter."""
    return where is None or matches(where, field_terms(metadata.decode(stored)))


class PassageRecord(NamedTuple):
    text: str | None  # None: the whole text of the document
    layout: bytes | None  # JSON of the passage's other fields; None: those of a document that is one passage
    digest: bytes | None  # of what the model embedded; None if the vector is the caller's, or there is none

    def passage(self, document: DocumentRecord) -> Passage:
        return decode_passage(document.title, document.text if self.text is None else self.text, self.layout)


class Batch(NamedTuple):
    """Whole documents with distinct ids, their passages in order, and a unit float16 row for each passage."""

    documents: list[DocumentRecord]
    passages: list[PassageRecord]
    vectors: np.ndarray | None

    def by_document(self) -> Iterator[tuple[DocumentRecord, slice]]:
        """Each document, with where its passages and their vectors stand."""
        start = 0
        for document in self.documents:
            yield document, slice(start, start := start + document.passages)


def stacked(vectors: Iterable[bytes | None]) -> np.ndarray:
    """Packed float16 vectors as the rows of a matrix, which has no columns if they are absent."""
    vectors = list(vectors)
    joined = np.frombuffer(b"".join(filter(None, vectors)), np.float16)
    return joined.reshape(len(vectors), len(joined) // max(len(vectors), 1))


def batch_of(documents: list[DocumentRecord], passages: list[PassageRecord], packed: bytes | None) -> Batch:
    """`packed` holds the passages' vectors end to end."""
    return Batch(documents, passages, np.frombuffer(packed, np.float16).reshape(len(passages), -1) if packed else None)


def passage_numbers(span: tuple[int, int] | None, positions: range | None) -> np.ndarray:
    """Given a document's number and its count of passages, if it exists: those that it has among `positions`."""
    number, count = span or (0, 0)
    first, stop = (0, count) if positions is None else (max(positions.start, 0), min(positions.stop, count))
    return np.arange(number + first, number + stop)


class StoredPassage(NamedTuple):
    """A passage with what a hit shows of its document."""

    id: str
    position: int  # among the passages of its document, from 0
    title: str
    metadata: bytes
    text: str
    layout: bytes | None

    def passage(self) -> Passage:
        return decode_passage(self.title, self.text, self.layout)


_WHOLE = PassageRecord(None, None, None)


def encode_passage(document: Document, passage: Passage, digest: bytes | None) -> PassageRecord:
    if passage == decode_passage(document.title, document.text, None):
        return PassageRecord(None, None, digest) if digest else _WHOLE
    citation = astuple(passage.citation) if passage.citation else None
    return PassageRecord(passage.text, orjson.dumps([passage.start, passage.heading, passage.names, citation]), digest)


def decode_passage(title: str, text: str, layout: bytes | None) -> Passage:
    if layout is None:
        return Passage(text, 0, title, (title,) if title else ())
    start, heading, names, cited = orjson.loads(layout)
    citation = cited and Citation(*[tuple(field) if isinstance(field, list) else field for field in cited])  # type: ignore[arg-type]
    return Passage(text, start, heading, tuple(names), citation)
