"""A snapshot: one repeatable-read transaction. A row is the number of a passage."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from hashlib import sha256
from typing import Any

import numpy as np

from ...analysis.analyzer import phrase_terms
from ...filters import Filter, Phrase
from ..protocol import SAMPLE, Keywords, Settings, Statistics, parse_settings
from ..records import Batch, DocumentRecord, StoredPassage, passage_numbers
from ..served.snapshot import Candidate, GenerationCache, ServedSnapshot
from . import graph, ranking, reading
from .conditions import Statement
from .database import Session
from .postings import POSTING, numbers_of
from .schema import State
from .wire import bigints, byteas, halves

_FETCHED_AHEAD = 400_000  # postings that come with the statistics, which saves the search a round trip

_BLOCKS = "(SELECT string_agg(block, ''::bytea) FROM {postings} WHERE term = t.term)"
_STATISTICS = f"""
SELECT place, frequency, CASE WHEN frequency <= $2 THEN {_BLOCKS} END
FROM unnest($1::bigint[]) WITH ORDINALITY t (term, place),
    LATERAL (SELECT sum(size) AS frequency FROM {{postings}} WHERE term = t.term) f
WHERE frequency > 0
"""


class PostgresSnapshot(ServedSnapshot):
    def __init__(self, session: Session, state: State, cache: GenerationCache) -> None:
        super().__init__()
        self._session, self._state, self._cache = session, state, cache
        self._generation = state.identity, state.generation
        self._postings: dict[int, np.ndarray] = {}
        self.settings: Settings = parse_settings(state.settings)

    def statistics(self, terms: np.ndarray) -> Statistics:
        frequencies = np.zeros(len(terms), np.int64)
        rows = self._session.run(_STATISTICS, bigints(terms), _FETCHED_AHEAD // len(terms)) if len(terms) else []
        for place, frequency, blocks in rows:
            frequencies[place - 1] = frequency
            if blocks:
                self._postings[terms.item(place - 1)] = np.frombuffer(blocks, POSTING)
        return Statistics(self._state.passages, (self._state.length or 1) / (self._state.passages or 1), frequencies)

    def top(
        self, keywords: Keywords | None, vector: np.ndarray | None, n: int, where: Filter | None
    ) -> tuple[np.ndarray, np.ndarray]:
        few = None
        if where is not None:  # a filter may be large, so its digest is the key
            few = self._cache.get(self._generation, lambda: self._few(where), sha256(repr(where).encode()).digest())

        by_terms = by_vector = None
        if keywords:
            numbers, scores = ranking.bm25(keywords, self._postings_of(keywords.terms))
            kept = slice(None) if few is None else np.isin(numbers, few)
            by_terms = ranking.ByTerms(numbers[kept], scores[kept], n, where if few is None else None)
        if vector is not None:
            approximate = few is None and graph.is_worthwhile(self._state.passages, len(vector))
            if approximate:
                graph.widen_search(self._session, self._state.passages)
            by_vector = ranking.ByVector(vector, n, where, few, approximate)
        found = ranking.best(self._session, lambda: Statement(self._holders), by_terms, by_vector)
        self.candidates |= _candidates(found[0] + found[1])
        sparse, dense = (np.array([row[0] for row in rows], np.int64) for rows in found)
        return sparse, dense

    def fetch_candidates(self, rows: list[int]) -> Mapping[int, Candidate]:
        query = f"SELECT {ranking.CANDIDATE} FROM {{passages}} p WHERE number = ANY($1::bigint[])"
        return _candidates(self._session.run(query, bigints(rows)))

    def fetch_passages(self, rows: list[int]) -> Mapping[int, StoredPassage]:
        found = self._session.run(
            """SELECT p.number, p.id, position, title, metadata, coalesce(p.text, d.text), layout
            FROM {passages} p JOIN {documents} d ON d.number = document WHERE p.number = ANY($1::bigint[])""",
            bigints(rows),
        )
        return {
            number: StoredPassage(id.decode(), position, title.decode(), metadata, text.decode(), layout)
            for number, id, position, title, metadata, text, layout in found
        }

    def sample(self) -> np.ndarray:
        query = (
            f"SELECT halfvec_send(vector) FROM {{passages}} WHERE vector IS NOT NULL ORDER BY sample_key LIMIT {SAMPLE}"
        )
        return self._cache.get(self._generation, lambda: halves([row[0] for row in self._session.run(query)]))

    def rows(self, id: str, positions: range | None = None) -> np.ndarray:
        found = self._session.run("SELECT number, passages FROM {documents} WHERE id = $1", id.encode())
        return passage_numbers(found[0] if found else None, positions)

    def documents(self, ids: Sequence[str]) -> list[DocumentRecord]:
        return reading.documents(self._session, ids)

    def count(self, where: Filter | None = None) -> int:
        if where is None:
            return self._state.documents
        statement = Statement()
        query = "SELECT count(*) FROM {documents} d WHERE " + statement.document_passes(where)
        return self._session.run(query, *statement.parameters)[0][0]

    def scan(self, after: str | None = None) -> Iterator[Batch]:
        return (batch for _, batch in reading.scan(self._session, "id", (after or "").encode()))

    def stamps(self, source: str) -> dict[str, str]:
        rows = self._session.run("SELECT id, stamp FROM {documents} WHERE source = $1", source.encode())
        return {id.decode(): stamp.decode() for id, stamp in rows}

    def known_vectors(self, digests: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        rows = self._session.run(
            """SELECT digest, halfvec_send(vector) FROM unnest($1::bytea[]) d (digest),
            LATERAL (SELECT vector FROM {passages} WHERE digest = d.digest LIMIT 1) p""",
            byteas(digests),
        )
        return dict(zip([digest for digest, _ in rows], halves([vector for _, vector in rows]), strict=True))

    def _few(self, where: Filter) -> np.ndarray | None:
        """The passages that pass, or None if there are too many to rank them from their list."""
        statement, most = Statement(self._holders), graph.few(self._state.passages)
        [(packed,)] = self._session.run(
            f"""SELECT string_agg(int8send(number), ''::bytea) FROM (
            SELECT number FROM {{passages}} p WHERE {statement.passage_passes(where)} LIMIT {most + 1}) p""",
            *statement.parameters,
        )
        numbers = np.frombuffer(packed or b"", ">i8").astype(np.int64)
        return numbers if len(numbers) <= most else None

    def _postings_of(self, terms: np.ndarray) -> list[np.ndarray]:
        if missing := [term for term in terms.tolist() if term not in self._postings]:
            rows = self._session.run(f"SELECT term, {_BLOCKS} FROM unnest($1::bigint[]) t (term)", bigints(missing))
            self._postings |= {term: np.frombuffer(blocks or b"", POSTING) for term, blocks in rows}
        return [self._postings[term] for term in terms.tolist()]

    def _holders(self, phrase: Phrase) -> np.ndarray:
        return reduce(np.intersect1d, map(numbers_of, self._postings_of(phrase_terms(phrase.tokens))))


def _candidates(rows: list[Any]) -> dict[int, Candidate]:
    vectors = halves([row[4] for row in rows]) if rows and rows[0][4] else np.empty((len(rows), 0))
    return {
        number: Candidate(id.decode(), position, tokens, vector.tobytes())
        for (number, id, position, tokens, _), vector in zip(rows, vectors, strict=True)
    }
