"""Filters as SQL over the table of field terms. Values travel as parameters, never in the statement."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ...fields import KIND_BYTES
from ...filters import And, Between, Filter, Not, OneOf, Or, Phrase
from .wire import bigints, byteas

_MOST_JOINS = 8  # planning time explodes with more, so a larger filter becomes operations on sets
_VALUES_PER_JOIN = 125  # so does a long list of values, which a join would sort again for each row
_PATTERN_WORDS = 8


def indexed_terms(terms: list[bytes]) -> list[bytes]:
    """A document's field terms, and a mark for each field that has several values of one type."""
    kinds = Counter(term[:KIND_BYTES] for term in terms)
    return terms if len(kinds) == len(terms) else terms + [_mark(kind) for kind, count in kinds.items() if count > 1]


class Statement:
    """The parameters of a statement that is being written. `holders` gives the passages with a phrase's words."""

    def __init__(self, holders: Callable[[Phrase], np.ndarray] | None = None) -> None:
        self.parameters: list[Any] = []
        self._holders = holders

    def bind(self, value: Any, type: str) -> str:
        self.parameters.append(value)
        return f"${len(self.parameters)}::{type}"

    def passage_tested(self, where: Filter | None) -> str:
        """A condition on the passage `p` that is tried row by row, for candidates that come from elsewhere.

        As one subquery it is opaque to the planner, which might otherwise give up the graph and start from the filter.
        """
        return "true" if where is None else f"(SELECT {self._test(where)})"

    def passage_passes(self, where: Filter | None) -> str:
        """A condition on the passage `p` from which the planner can find all that pass."""
        clauses = list(_conjuncts(where))
        phrases = [
            f"p.number IN (SELECT unnest({self.bind(bigints(self._holders(clause)), 'bigint[]')})) "
            f"AND {self._test(clause)}"
            for clause in clauses
            if isinstance(clause, Phrase) and self._holders
        ]
        on_fields = And(tuple(clause for clause in clauses if not isinstance(clause, Phrase)))
        return " AND ".join([*phrases, self.document_passes(on_fields, "p.document")])

    def document_passes(self, where: Filter | None, number: str = "d.number") -> str:
        """A condition on the document whose number stands in a column."""
        clauses = list(_conjuncts(where))
        if sum(map(_weight, clauses)) > _MOST_JOINS:
            return f"{number} IN ({self._set(And(tuple(clauses)), joins=False)})"
        return " AND ".join([self._join(clause, number) for clause in _with_closed_ranges(clauses)]) or "true"

    def _test(self, where: Filter) -> str:
        match where:
            case Phrase():
                return f"encode(p.tokens, 'hex') ~ {self.bind(_in_a_row(where), 'text')}"
            case Not(clause):
                return f"NOT ({self._test(clause)})"
            case And(clauses):
                return f"({' AND '.join(map(self._test, clauses)) or 'true'})"
            case Or(clauses):
                return f"({' OR '.join(map(self._test, clauses)) or 'false'})"
        # An expression cannot use the index, so a long list is hashed once. OFFSET keeps the look-up by document.
        term = "term || ''" if _weight(where) > 1 else "term"
        return f"EXISTS (SELECT FROM {{fields}} WHERE document = p.document AND {self._on_term(where, term)} OFFSET 0)"

    def _on_term(self, where: OneOf | Between, term: str) -> str:
        if isinstance(where, OneOf):
            return f"{term} = ANY({self.bind(byteas(where.terms), 'bytea[]')})"
        return f"{term} >= {self.bind(where.low, 'bytea')} AND {term} < {self.bind(where.high, 'bytea')}"

    def _join(self, clause: Filter, number: str) -> str:
        negated = isinstance(clause, Not)
        members = self._set(clause.clause if isinstance(clause, Not) else clause, joins=True)
        name = f"s{len(self.parameters)}"
        return f"{'NOT ' * negated}EXISTS (SELECT FROM ({members}) {name} (number) WHERE {name}.number = {number})"

    def _set(self, where: Filter, joins: bool) -> str:
        """A query for the numbers of the documents that pass. A number may stand in it several times."""
        match where:
            case OneOf() | Between():
                return f"SELECT document FROM {{fields}} WHERE {self._on_term(where, 'term')}"
            case Or(clauses):
                sets = [f"({self._set(clause, joins)})" for clause in clauses]
                return " UNION ALL ".join(sets) or "SELECT 0::bigint WHERE false"
        clauses = tuple(_conjuncts(where))
        if joins:
            conditions = " AND ".join([self._join(clause, "d.number") for clause in clauses])
            return f"SELECT number FROM {{documents}} d WHERE {conditions or 'true'}"
        wanted = [f"({self._set(clause, joins)})" for clause in clauses if not isinstance(clause, Not)]
        unwanted = Or(tuple(clause.clause for clause in clauses if isinstance(clause, Not)))
        return f"{' INTERSECT '.join(wanted) or 'SELECT number FROM {documents}'} EXCEPT ({self._set(unwanted, joins)})"


def _conjuncts(where: Filter | None) -> Iterator[Filter]:
    match where:
        case And(clauses):
            for clause in clauses:
                yield from _conjuncts(clause)
        case Not(Not(clause)):
            yield from _conjuncts(clause)
        case OneOf() | Between() | Phrase() | Not() | Or():
            yield where


def _weight(where: Filter) -> int:
    if isinstance(where, Not):
        return 1 + _weight(where.clause)
    if isinstance(where, OneOf):
        return 1 + len(where.terms) // _VALUES_PER_JOIN
    return sum(map(_weight, where.clauses)) if isinstance(where, And | Or) else 1


def _in_a_row(phrase: Phrase) -> str:
    """A pattern for tokens in hex that holds of every passage with the phrase, and of few others.

    Tokens are little-endian, so their flags are in the second digit. It is odd in those that may stand between.
    """
    words = [token.to_bytes(8, "little").hex() for token in phrase.tokens[:_PATTERN_WORDS]]
    return "(?:.[13579bdf].{14})*".join([f"{word[0]}.{word[2:]}" for word in words])


def _with_closed_ranges(clauses: Iterable[Filter]) -> Iterator[Filter]:
    """Bounds on one field as one short walk of the index. Only a list can meet them with different values."""
    ranges: dict[bytes, list[Between]] = {}
    for clause in clauses:
        if isinstance(clause, Between):
            ranges.setdefault(clause.low[:KIND_BYTES], []).append(clause)
        else:
            yield clause
    for kind, bounds in ranges.items():
        closed = Between(max(bound.low for bound in bounds), min(bound.high for bound in bounds))
        yield Or((closed, And((OneOf(frozenset([_mark(kind)])), *bounds)))) if len(bounds) > 1 else closed


def _mark(kind: bytes) -> bytes:
    """A term of a type that no value has."""
    return kind[:-1] + b"*" + kind[-1:]
