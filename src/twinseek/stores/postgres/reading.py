"""Reading whole documents."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..records import SCAN_DOCUMENTS, SCAN_SIZE, Batch, DocumentRecord, PassageRecord
from .database import Session
from .wire import bigints, byteas, halves

_DOCUMENT = "id, title, text, metadata, passages, source, stamp"


def documents(session: Session, ids: Sequence[str]) -> list[DocumentRecord]:
    query = f"SELECT {_DOCUMENT} FROM {{documents}} WHERE id = ANY($1::bytea[])"
    return [_document(*row) for row in session.run(query, byteas([id.encode() for id in ids]))]


def scan(session: Session, column: str, after: bytes | int) -> Iterator[tuple[list[int], Batch]]:
    """Batches in the order of `id` or `number`, each with the numbers of its documents."""
    # The sum of sizes is taken before any text is read.
    query = f"""SELECT {column}, number, {_DOCUMENT} FROM (
            SELECT *, sum(size) OVER (ORDER BY {column}) - size AS before FROM (
                SELECT *, octet_length(text) + octet_length(metadata) AS size FROM {{documents}}
                WHERE {column} > $1 ORDER BY {column} LIMIT {SCAN_DOCUMENTS}) page) sized
        WHERE before < {SCAN_SIZE} ORDER BY 1"""
    while rows := session.run(query, after):
        after, numbers = rows[-1][0], [row[1] for row in rows]
        passages = session.run(
            """SELECT text, layout, digest, halfvec_send(vector)
            FROM unnest($1::bigint[]) WITH ORDINALITY d (document, place) JOIN {passages} USING (document)
            ORDER BY place, position""",
            bigints(numbers),
        )
        records = [PassageRecord(_text(text), layout, digest) for text, layout, digest, _ in passages]
        vectors = halves([row[3] for row in passages]) if passages and passages[0][3] else None
        yield numbers, Batch([_document(*row[2:]) for row in rows], records, vectors)


def _document(id: bytes, title: bytes, text: bytes, metadata: bytes, passages: int, *synced: Any) -> DocumentRecord:
    return DocumentRecord(id.decode(), title.decode(), text.decode(), metadata, passages, *map(_text, synced))


def _text(stored: bytes | None) -> str | None:
    return None if stored is None else stored.decode()
