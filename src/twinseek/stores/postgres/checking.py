"""Verifying what is derived against the documents, and deriving it again."""

from collections.abc import Iterator

import numpy as np
import orjson

from ...analysis.lexicon import Lexicon
from ..served.analysed import AnalysedDocument, analyse
from . import reading
from .conditions import indexed_terms
from .database import Session
from .postings import POSTING, invert, numbers_of, unpacked
from .schema import State
from .wire import bigints, byteas
from .writing import Transaction

_BLOCKS_AT_ONCE = 10_000
_SOURCE_RULES = {
    "documents lack some of their passages": """SELECT count(*) FROM {documents} d
        WHERE passages <> (SELECT count(*) FROM {passages} WHERE document = d.number)""",
    "passages belong to no document": """SELECT count(*) FROM {passages} p WHERE NOT EXISTS (SELECT FROM {documents} d
        WHERE d.number = document AND d.id = p.id AND position < passages AND p.number = document + position)""",
}
_DERIVED_RULES = {
    "documents are miscounted": "SELECT abs(documents - (SELECT count(*) FROM {documents})) FROM {state}",
    "passages are miscounted": "SELECT abs(passages - (SELECT count(*) FROM {passages})) FROM {state}",
    "field terms belong to no document": """SELECT count(*) FROM {fields}
        WHERE NOT EXISTS (SELECT FROM {documents} WHERE number = document)""",
}
_TOKENS = "unnest($1::bigint[], $2::bytea[]) fresh (number, tokens)"
_TOKENS_DIFFER = "p.number = fresh.number AND p.tokens <> fresh.tokens"


def faults(session: Session, state: State) -> list[str]:
    settings = orjson.loads(state.settings)
    if broken := source_faults(session, state):
        return broken  # nothing can be derived from such documents
    stale = misfiled = length = checksum = 0
    for documents in _analysed(session, settings["language"]):
        passages = _passages(documents)
        query = f"SELECT count(*) FROM {{passages}} p JOIN {_TOKENS} ON {_TOKENS_DIFFER}"
        stale += session.run(query, *_columns(passages))[0][0]
        query = "SELECT document, term FROM {fields} WHERE document BETWEEN $1 AND $2"
        stored = set(session.run(query, documents[0][0], documents[-1][0]))
        misfiled += len(stored ^ {(number, term) for number, d in documents for term in indexed_terms(d.fields)})
        inverted = invert(passages)
        length += inverted.length
        checksum += _checksum(inverted.terms, inverted.postings)
    found = list(_broken(session, _DERIVED_RULES))
    found += [f"{stale:,} passages have other tokens than their text gives"] * bool(stale)
    found += [f"{misfiled:,} field terms differ from the metadata"] * bool(misfiled)
    found += ["the total length of the passages is wrong"] * (length != state.length)
    found += ["the postings differ from the passages"] * (checksum % 2**64 != _stored_checksum(session))
    return found


def derive_again(session: Session, state: State) -> None:
    """Commits. The session holds off all others."""
    session.script(
        """DROP INDEX IF EXISTS {graph}; REINDEX TABLE {documents}; REINDEX TABLE {passages}; REINDEX TABLE {fields};
        REINDEX TABLE {postings}; DELETE FROM {postings}; DELETE FROM {fields}"""
    )
    [(documents,)] = session.run("SELECT count(*) FROM {documents}")
    transaction = Transaction(session, state._replace(documents=documents, passages=0, length=0))
    for analysed in _analysed(session, transaction.settings["language"]):
        query = f"UPDATE {{passages}} p SET tokens = fresh.tokens FROM {_TOKENS} WHERE {_TOKENS_DIFFER}"
        session.run(query, *_columns(_passages(analysed)))
        transaction.index(analysed)
    transaction.commit()


def source_faults(session: Session, state: State) -> list[str]:
    """What is wrong with the documents and passages themselves, which no repair can mend."""
    dimensions = int(orjson.loads(state.settings)["dimensions"] or 0)
    query = f"SELECT count(*) FROM {{passages}} WHERE coalesce(vector_dims(vector), 0) <> {dimensions}"
    return list(_broken(session, _SOURCE_RULES | {"passages have a vector of the wrong size": query}))


def _broken(session: Session, rules: dict[str, str]) -> Iterator[str]:
    for fault, query in rules.items():
        [(count,)] = session.run(query)
        if count:
            yield f"{count:,} {fault}"


def _analysed(session: Session, language: str) -> Iterator[list[tuple[int, AnalysedDocument]]]:
    lexicon = Lexicon(language)
    for numbers, batch in reading.scan(session, "number", 0):
        yield list(zip(numbers, analyse(batch, lexicon), strict=True))


def _passages(documents: list[tuple[int, AnalysedDocument]]) -> list[tuple[int, bytes]]:
    return [(number + passage.position, passage.tokens) for number, d in documents for passage in d.passages]


def _columns(passages: list[tuple[int, bytes]]) -> tuple[bytes, bytes]:
    return bigints([number for number, _ in passages]), byteas([tokens for _, tokens in passages])


def _stored_checksum(session: Session) -> int | None:
    """None if a block is malformed, or out of order."""
    query = f"""SELECT term, first, size, block FROM {{postings}} WHERE (term, first) > ($1, $2)
        ORDER BY term, first LIMIT {_BLOCKS_AT_ONCE}"""
    checksum, after, previous = 0, (-1, -1), (-1, -1)
    while rows := session.run(query, *after):
        if any(not size or len(block) != size * POSTING.itemsize for _, _, size, block in rows):
            return None
        terms, postings = unpacked([(term, block) for term, _, _, block in rows])
        numbers, starts = numbers_of(postings), np.cumsum([0] + [row[2] for row in rows[:-1]])
        ascending = (np.diff(terms, prepend=previous[0]) > 0) | (np.diff(numbers, prepend=previous[1]) > 0)
        if not ascending.all() or numbers[starts].tolist() != [row[1] for row in rows]:
            return None
        checksum, after, previous = checksum + _checksum(terms, postings), rows[-1][:2], (terms[-1], numbers[-1])
    return checksum % 2**64


def _checksum(terms: np.ndarray, postings: np.ndarray) -> int:
    """A sum, so that the order of the postings does not matter."""
    mixed = terms.view(np.uint64)
    for column in (postings["key"], postings["length"]):
        mixed = (mixed ^ column) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> 29
    return int(mixed.sum())
