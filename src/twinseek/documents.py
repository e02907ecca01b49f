"""Documents, and the checks on what a caller hands to `add`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import limits
from .errors import InvalidInput
from .passages import Section

_FIELDS = frozenset({"id", "_id", "text", "title", "metadata", "vector"})


@dataclass(slots=True)
class Document:
    """One unit of `add`, `get` and `delete`. With its own `vector` it is a single passage."""

    id: str
    text: str = ""
    title: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    vector: ArrayLike | None = field(default=None, compare=False, repr=False)
    sections: tuple[Section, ...] = field(default=(), compare=False, repr=False)  # structure found by a file reader

    def to_dict(self) -> dict[str, Any]:
        """The form that `add` takes, and that the command line and the servers give."""
        return {"id": self.id, "title": self.title, "text": self.text, "metadata": self.metadata}


def as_document(given: Document | Mapping[str, Any]) -> Document:
    """Check a document or its dict form. Metadata is checked when it is encoded, and vectors by the batch."""
    document = given if isinstance(given, Document) else _from_mapping(given)
    check_id(document.id)
    for name, value in (("text", document.text), ("title", document.title)):
        if not isinstance(value, str):
            raise InvalidInput(f"{name!r} must be a string, not {type(value).__name__}")
        if not value.isascii():
            utf8(value, repr(name))
    limits.enforce(len(document.text), limits.DOCUMENT_CHARACTERS, "characters of text", "split the document")
    limits.enforce(len(document.title), limits.TITLE_CHARACTERS, "characters of title", "move some into the text")
    return document


def check_id(id: object) -> None:
    if not isinstance(id, str) or not id:
        raise InvalidInput(f"an id must be a string that is not empty, not {id!r:.60}")
    limits.enforce(len(utf8(id, "the id")), limits.ID_BYTES, "bytes in the id", "use a shorter id")


def as_ids(ids: Iterable[str]) -> list[str]:
    if isinstance(ids, str | bytes | Mapping) or not isinstance(ids, Iterable):
        raise InvalidInput(f"ids must be a list, not {ids!r:.60}; for one id, write [id]")
    checked = list(map(_as_id, ids))
    for id in checked:
        check_id(id)
    return checked


def unit_vectors(vectors: Sequence[Any], dtype: type[np.floating], what: str) -> np.ndarray:
    """Check vectors of one length, and scale each to length 1."""
    try:
        rows = np.asarray(vectors)
    except (TypeError, ValueError):
        rows = np.empty(0)
    if rows.ndim != 2 or rows.dtype.kind not in "fiuV" or not rows.size:  # V: bfloat16
        raise InvalidInput(f"{what} must be a flat list of numbers, not {vectors[0]!r:.60}")
    limits.enforce(rows.shape[1], limits.DIMENSIONS, f"numbers in {what}", "use a model with fewer dimensions")
    rows = rows.astype(np.float64)
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    for norm in norms.tolist():
        if not 0 < norm < math.inf:
            fault = "is all zeros, so it has no direction" if norm == 0 else "holds NaN or infinity"
            raise InvalidInput(f"{what} {fault}; check the model that made it")
    rows /= norms[:, None]
    return rows.astype(dtype)


def utf8(text: str, what: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"{what} holds half of a surrogate pair at character {error.start}; decode its source as valid Unicode"
        ) from None


def _as_id(id: Any) -> Any:
    return str(id) if type(id) is int or isinstance(id, np.integer) else id


def _from_mapping(given: Mapping[str, Any]) -> Document:
    if not isinstance(given, dict | Mapping):
        raise InvalidInput(f"a document is a dict with 'id' and 'text', or a Document, not {type(given).__name__}")
    id: Any = given.get("id", given.get("_id"))
    if id is None:
        raise InvalidInput("the document has no 'id'; give each document one")
    if not _FIELDS.issuperset(given):
        unknown = ", ".join(repr(key) for key in given if key not in _FIELDS)
        raise InvalidInput(f"unknown field {unknown:.200}; put other fields under 'metadata'")
    text, title, metadata = given.get("text"), given.get("title"), given.get("metadata")
    return Document(
        _as_id(id),
        "" if text is None else text,
        "" if title is None else title,
        {} if metadata is None else metadata,
        given.get("vector"),
    )
