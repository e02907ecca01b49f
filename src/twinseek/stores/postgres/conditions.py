"""Filters as SQL over the table of field terms. Values travel as parameters, never in the statement."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ...fields import KIND_BYTES
from ...filters import And, Between, Filter, Not, OneOf, Or, Phrase
from .wire import bigints, byteas

_MOST_JOINS = 8  # planning time explodes with more, so a larger filter becomes operations on sets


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

    def passage_passes(self, where: Filter | None) -> str:
        """A condition on the passage `p`."""
        clauses = list(_conjuncts(where))
        phrases = [
            f"p.number = ANY({self.bind(bigints(self._holders(clause)), 'bigint[]')})"
            for clause in clauses
            if isinstance(clause, Phrase) and self._holders
        ]
        on_fields = And(tuple(clause for clause in clauses if not isinstance(clause, Phrase)))
        return " AND ".join([*phrases, self.document_passes(on_fields, "p.document")])

    def document_passes(self, where: Filter | None, number: str = "d.number") -> str:
        """A condition on the document whose number stands in a column."""
        clauses = list(_conjuncts(where))
        if sum(map(_leaves, clauses)) > _MOST_JOINS:
            return f"{number} IN ({self._set(And(tuple(clauses)), joins=False)})"
        return " AND ".join([self._join(clause, number) for clause in _with_closed_ranges(clauses)]) or "true"

    def _join(self, clause: Filter, number: str) -> str:
        negated = isinstance(clause, Not)
        members = self._set(clause.clause if isinstance(clause, Not) else clause, joins=True)
        name = f"s{len(self.parameters)}"
        return f"{'NOT ' * negated}EXISTS (SELECT FROM ({members}) {name} (number) WHERE {name}.number = {number})"

    def _set(self, where: Filter, joins: bool) -> str:
        """A query for the numbers of the documents that pass. A number may stand in it several times."""
        match where:
            case OneOf(terms):
                return f"SELECT document FROM {{fields}} WHERE term = ANY({self.bind(byteas(terms), 'bytea[]')})"
            case Between(low, high):
                bounds = f"term >= {self.bind(low, 'bytea')} AND term < {self.bind(high, 'bytea')}"
                return f"SELECT document FROM {{fields}} WHERE {bounds}"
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


def _leaves(where: Filter) -> int:
    if isinstance(where, Not):
        return 1 + _leaves(where.clause)
    return sum(map(_leaves, where.clauses)) if isinstance(where, And | Or) else 1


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
