"""A filter as a query, in as few clauses as its meaning allows."""

from collections.abc import Iterable
from typing import NamedTuple

from ... import limits
from ...analysis.analyzer import phrase_terms
from ...filters import And, Between, Filter, Not, OneOf, Or, Phrase
from .cluster import Json
from .layout import spelt

SERVER_CLAUSES = 1024  # the default of indices.query.bool.max_clause_count, which counts a whole query
FILTER_CONDITIONS = 1000
FILTER_BYTES = 8_000_000  # of field terms; the server holds each several times over
_PHRASE_WORDS = 8  # retrieval checks the whole phrase on each candidate


class Translated(NamedTuple):
    queries: list[Json]  # a record must match them all
    clauses: int


def translate(where: Filter | None) -> Translated:
    if where is None:
        return Translated([], 0)
    translator = _Translator()
    queries = [translator.query(where)]
    limits.enforce(
        translator.conditions, FILTER_CONDITIONS, "conditions in a filter on OpenSearch", "list values with $in"
    )
    return Translated(queries, translator.conditions + translator.words)


def matching(*queries: Json) -> Json:
    """The records that match all of the queries, unscored."""
    return {"bool": {"filter": queries}}


class _Translator:
    def __init__(self) -> None:
        self.conditions = self.words = self._bytes = 0

    def query(self, where: Filter) -> Json:
        match where:
            case OneOf():
                self.conditions += 1
                self._bytes += sum(map(len, where.terms))
                limits.enforce(
                    self._bytes,
                    FILTER_BYTES,
                    "bytes of values in a filter on OpenSearch",
                    "filter on a field that they share",
                )
                return {"terms": {"fields": [term.hex() for term in where.terms]}}
            case Between():
                self.conditions += 1
                return {"range": {"fields": {"gte": where.low.hex(), "lt": where.high.hex()}}}  # hex keeps the order
            case Phrase():
                words = spelt(phrase_terms(where.tokens)[:_PHRASE_WORDS])
                self.words += len(words)
                return matching(*[{"term": {"terms": word}} for word in words])
            case Or():
                return self._any(_flattened(where.clauses, Or))
            case And():
                return self._all(_flattened(where.clauses, And))
            case Not():
                return self._all([where])

    def _all(self, clauses: list[Filter]) -> Json:
        required, excluded = _by_sign(clauses)
        self.conditions += not required  # the server adds a clause that matches everything
        must_not = _merged(_flattened(excluded, Or))
        return {"bool": {"filter": list(map(self.query, required)), "must_not": list(map(self.query, must_not))}}

    def _any(self, clauses: list[Filter]) -> Json:
        wanted, negated = _by_sign(clauses)
        should = _merged(wanted) + ([Not(And(tuple(negated)))] if negated else [])  # De Morgan
        return {"bool": {"should": list(map(self.query, should or [OneOf(frozenset())])), "minimum_should_match": 1}}


def _flattened(clauses: Iterable[Filter], kind: type[And | Or]) -> list[Filter]:
    return [leaf for c in clauses for leaf in (_flattened(c.clauses, kind) if isinstance(c, kind) else [c])]


def _by_sign(clauses: list[Filter]) -> tuple[list[Filter], list[Filter]]:
    return [c for c in clauses if not isinstance(c, Not)], [c.clause for c in clauses if isinstance(c, Not)]


def _merged(alternatives: list[Filter]) -> list[Filter]:
    """The same alternatives, with all choices of terms as one."""
    choices = [clause.terms for clause in alternatives if isinstance(clause, OneOf)]
    others: list[Filter] = [clause for clause in alternatives if not isinstance(clause, OneOf)]
    return [OneOf(frozenset().union(*choices)), *others] if choices else others
