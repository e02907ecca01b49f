"""From a write's documents to its batches: checking, chunking and embedding."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from .. import metadata
from ..documents import Document, as_document, unit_vectors
from ..errors import InvalidInput, OutOfScope, StoreError
from ..filters import Filter
from ..models.binding import BoundModel
from ..passages import Passage
from ..stores.protocol import COPYING, Settings, Store
from ..stores.records import Batch, DocumentRecord, PassageRecord, encode_passage
from .chunking import chunk
from .staging import StagedVectors

_EMBEDDED_AT_ONCE = 512  # also the most work that an interruption loses
_NOT_WORTH_STAGING = 8


class Entry(NamedTuple):
    document: Document | Mapping[str, Any]
    source: str | None = None  # the synced folder that owns it
    stamp: str | None = None  # what sync knows of its file


@dataclass
class Written:
    documents: int = 0
    passages: int = 0
    embedded: int = 0  # passages that went through the model
    deleted: int = 0


def checked(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Entries that hold a `_Checked`. The caller may reuse its dict or array once the next entry is asked for."""
    for number, (given, source, stamp) in enumerate(entries, 1):
        try:
            document = as_document(given)
            stored = metadata.encode(document.metadata)
            vector = None if document.vector is None else _copy(document.vector)
        except InvalidInput as error:
            id = given.get("id", given.get("_id")) if isinstance(given, Mapping) else getattr(given, "id", None)
            raise type(error)(f"document {number}{f' ({id!r:.60})' if id else ''}: {error}") from None
        copy = _Checked(document.id, document.text, document.title, {}, vector, document.sections, stored)
        yield Entry(copy, source, stamp)


def _copy(vector: Any) -> Any:
    return vector.copy() if isinstance(vector, list | np.ndarray) else vector


@dataclass(slots=True)
class _Checked(Document):
    stored: bytes = b""  # its metadata


class Preparation:
    """Turns the entries of one write into batches, and sees to it that all their vectors are of one size."""

    def __init__(self, store: Store, model: BoundModel, scope: Filter | None, copying: bool) -> None:
        self._store, self._model, self._scope = store, model, scope
        with self._store.snapshot() as snapshot:
            self._size, self._dimensions = snapshot.settings["passage_size"], snapshot.settings["dimensions"]
            if snapshot.settings.get(COPYING) and not copying:  # resuming would undo this write
                raise StoreError(
                    f"the copy to {self._store.location} is not finished; run copy again, or drop the index"
                )
        self._was_empty = self._dimensions is None
        self._seed = xxh3_64_intdigest(repr([(self._model.stored or {}).get(k) for k in ("name", "revision")]).encode())
        self.staged, self.written = StagedVectors(self._store.scratch), Written()

    @property
    def is_first(self) -> bool:
        """Whether this write may be the one that decides the size of the index's vectors."""
        return self._was_empty and self._dimensions is not None

    def batch(self, entries: list[Entry], report: Callable[[int], None]) -> Batch:
        """`report` hears how many documents of the whole write are done."""
        latest: dict[str, Any] = {entry.document.id: entry for entry in entries}  # type: ignore[union-attr]
        documents: list[_Checked] = [entry.document for entry in latest.values()]
        embeds = bool(self._model) and any(document.vector is None for document in documents)
        chunked = chunk(documents, self._size, self._model.embedder if embeds else None)

        records, own = [], {}
        passages: list[PassageRecord] = []
        texts: dict[bytes, str] = {}
        for (document, source, stamp), parts in zip(latest.values(), chunked, strict=True):
            record = DocumentRecord(
                document.id, document.title, document.text, document.stored, len(parts), source, stamp
            )
            if self._scope and not record.passes(self._scope):
                raise OutOfScope(
                    f"the metadata of {document.id!r:.60} lies outside this scope; give it the scope's fields"
                )
            records.append(record)
            for passage in parts:
                digest = None
                if document.vector is not None:
                    own[len(passages)] = document
                elif embeds:
                    digest = self._digest(passage, texts)
                else:
                    self._expect(0, document.id)
                passages.append(encode_passage(document, passage, digest))

        given = self._given(list(own.values()))
        made = self._embedded(texts, lambda share: report(self.written.documents + int(share * len(entries))))
        vectors = given
        if made:
            rows = dict(zip(own, () if given is None else given, strict=True))
            vectors = np.stack([made[p.digest] if p.digest else rows[at] for at, p in enumerate(passages)])
        self.written.documents += len(entries)
        self.written.passages += len(passages)
        report(self.written.documents)
        return Batch(records, passages, vectors)

    def settle(self, settings: Settings) -> Settings:
        if self.is_first:
            if settings["dimensions"] not in (None, self._dimensions):  # another writer came first
                raise InvalidInput(_mismatch("each of these documents", self._dimensions, settings["dimensions"]))
            settings["dimensions"] = self._dimensions
        return settings

    def _digest(self, passage: Passage, texts: dict[bytes, str]) -> bytes:
        digest = xxh3_128_digest(passage.content.encode(), self._seed)
        texts[digest] = passage.content
        return digest

    def _given(self, documents: Sequence[Document]) -> np.ndarray | None:
        if not documents:
            return None
        if self._dimensions is None and self._model:
            self._dimensions = self._model.embed_queries([documents[0].text or "text"]).shape[1]
        try:
            vectors = unit_vectors([document.vector for document in documents], np.float16, "a vector")
        except InvalidInput:
            for document in documents:  # to name the one at fault
                [vector] = unit_vectors([document.vector], np.float16, f"the vector of document {document.id!r:.60}")
                self._expect(len(vector), document.id)
            raise
        self._expect(vectors.shape[1], documents[0].id)
        return vectors

    def _embedded(self, texts: dict[bytes, str], report: Callable[[float], None]) -> dict[bytes, np.ndarray]:
        if not texts:
            return {}
        with self._store.snapshot() as snapshot:
            vectors = snapshot.known_vectors(list(texts))
        vectors |= self.staged.take([digest for digest in texts if digest not in vectors])
        missing = [digest for digest in texts if digest not in vectors]
        for start in range(0, len(missing), _EMBEDDED_AT_ONCE):
            digests = missing[start : start + _EMBEDDED_AT_ONCE]
            fresh = self._model.embed_documents([texts[digest] for digest in digests]).astype(np.float16)
            self._expect(fresh.shape[1], None)
            vectors |= (made := dict(zip(digests, fresh, strict=True)))
            self.written.embedded += len(made)
            if self.written.embedded > _NOT_WORTH_STAGING:
                self.staged.put(made)
            report((start + len(digests)) / len(missing))
        for size in set(map(len, vectors.values())):
            self._expect(size, None)
        return vectors

    def _expect(self, dimensions: int, id: str | None) -> None:
        if self._dimensions is None:
            self._dimensions = dimensions
        elif dimensions != self._dimensions:
            raise InvalidInput(_mismatch(f"document {id!r:.60}" if id else "the model", dimensions, self._dimensions))


def _mismatch(subject: str, given: int, expected: int) -> str:
    if not given:
        return f"{subject} has no vector, while others have and the index has no model; give every document one"
    if not expected:
        return f"{subject} has a vector, while others in this index have none; leave it out, or build a new index"
    return f"{subject} has a vector of {given} numbers, and those of the index have {expected}; use one model for all"
