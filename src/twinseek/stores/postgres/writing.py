"""One write transaction."""

from collections.abc import Iterable, Iterator, Sequence

import orjson

from ...filters import Filter, all_of
from .. import refusals
from ..protocol import Change, Settings
from ..records import passes
from ..served.analysed import AnalysedDocument, analyse
from . import graph
from .conditions import Statement, indexed_terms
from .database import Session
from .postings import PostingsEditor
from .schema import State
from .wire import bigints, byteas, halfvec

_AT_ONCE = 5000  # documents in one statement
_LEAST_TO_ANALYZE = 200


class Transaction:
    """Its session holds the lock on the row of `state`, so there is no other writer."""

    def __init__(self, session: Session, state: State) -> None:
        self.session, self.state = session, state
        self.settings: Settings = orjson.loads(state.settings)
        self.postings = PostingsEditor(session)
        self._next_number, self._documents = state.next_number, state.documents

    def apply(self, change: Change) -> int:
        if change.revise:
            self.settings = change.revise(self.settings)
        doomed = {number for number, inside in self._existing(change.delete_ids, change.within) if inside}
        if change.delete_where:
            statement = Statement()
            condition = statement.document_passes(all_of(change.delete_where, change.within))
            rows = self.session.run("SELECT number FROM {documents} d WHERE " + condition, *statement.parameters)
            doomed.update(number for (number,) in rows)
        self._remove(sorted(doomed))
        lexicon = change.lexicon(self.settings["language"])
        for batch in change.batches:
            replaced = list(self._existing([document.id for document in batch.documents], change.within))
            if not all(inside for _, inside in replaced):
                raise refusals.taken_outside_scope()
            self._remove([number for number, _ in replaced])
            self._insert(analyse(batch, lexicon))
        return len(doomed)

    def commit(self, last: bool = True) -> None:
        """The graph waits for the `last` commit of a load: built at once, it takes a fifteenth of the time."""
        self.postings.flush()
        passages = self.state.passages + self.postings.passages
        self.session.run(
            """UPDATE {state} SET generation = generation + 1, next_number = $1, documents = $2, passages = $3,
            length = $4, settings = $5""",
            self._next_number,
            self._documents,
            passages,
            self.state.length + self.postings.length,
            orjson.dumps(self.settings),
        )
        if last and graph.is_worthwhile(passages, self.settings["dimensions"]):
            graph.build_if_missing(self.session, passages, self.settings["dimensions"])
        # Each time the index has doubled. Autovacuum comes a minute later, and until then plans would be guesses.
        if (
            self._next_number > _LEAST_TO_ANALYZE
            and self._next_number ^ self.state.next_number > self.state.next_number
        ):
            self.session.script("ANALYZE (SKIP_LOCKED) {documents}, {passages}, {fields}, {postings}")
        self.session.connection.commit()

    def index(self, documents: Sequence[tuple[int, AnalysedDocument]]) -> None:
        """Enter numbered documents in the tables that are derived from them."""
        fields = ((number, term) for number, document in documents for term in indexed_terms(document.fields))
        self.session.copy("fields", "int8 bytea", fields)
        for number, document in documents:
            for passage in document.passages:
                self.postings.add(number + passage.position, passage.tokens)
        self.postings.flush_if_full()

    def _existing(self, ids: Sequence[str], within: Filter | None) -> Iterator[tuple[int, bool]]:
        """The number of each of these documents that exists, and whether it passes the filter."""
        query = f"SELECT number, {'metadata' if within else 'NULL'} FROM {{documents}} WHERE id = ANY($1::bytea[])"
        for start in range(0, len(ids), _AT_ONCE):
            rows = self.session.run(query, byteas([id.encode() for id in ids[start : start + _AT_ONCE]]))
            yield from ((number, passes(metadata, within)) for number, metadata in rows)

    def _remove(self, numbers: Sequence[int]) -> None:
        query = """WITH documents AS (DELETE FROM {documents} WHERE number = ANY($1::bigint[])),
            fields AS (DELETE FROM {fields} WHERE document = ANY($1))
            DELETE FROM {passages} WHERE document = ANY($1) RETURNING number, tokens"""
        for start in range(0, len(numbers), _AT_ONCE):
            for number, tokens in self.session.run(query, bigints(list(numbers[start : start + _AT_ONCE]))):
                self.postings.remove(number, tokens)
            self.postings.flush_if_full()
        self._documents -= len(numbers)

    def _insert(self, analysed: Iterable[AnalysedDocument]) -> None:
        documents = []
        for document in analysed:
            documents.append((self._next_number, document))
            self._next_number += max(len(document.passages), 1)
        self._documents += len(documents)
        self.session.copy("documents", "int8 int4" + " bytea" * 6, _document_rows(documents))
        # In binary form the server reads each field as its column's type, so the vector may pass as bytea.
        self.session.copy("passages", "int8 int8 int8 int4" + " bytea" * 6, _passage_rows(documents))
        self.index(documents)


def _document_rows(documents: Sequence[tuple[int, AnalysedDocument]]) -> Iterator[tuple]:
    for number, (record, _, _) in documents:
        texts = map(_bytes, (record.id, record.source, record.stamp, record.title))
        yield number, record.passages, *texts, record.metadata, record.text.encode()


def _passage_rows(documents: Sequence[tuple[int, AnalysedDocument]]) -> Iterator[tuple]:
    for number, document in documents:
        id = document.record.id.encode()
        for position, (text, layout, digest), tokens, _, vector, key in document.passages:
            packed = None if vector is None else halfvec(vector)
            yield number + position, number, key, position, packed, id, tokens, digest, layout, _bytes(text)


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode()
