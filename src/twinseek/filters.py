"""Filters: the Mongo dialect, parsed once into a small tree over field terms that each store translates."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import fields, limits
from .documents import utf8
from .errors import InvalidInput
from .metadata import scalar

Where = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class OneOf:
    """The document has one of these field terms. With none, nothing matches."""

    terms: frozenset[bytes]


@dataclass(frozen=True, slots=True)
class Between:
    """The document has a field term with `low <= term < high`, compared as bytes."""

    low: bytes
    high: bytes


@dataclass(frozen=True, slots=True)
class Phrase:
    """The passage holds these word tokens in a row. Made by quoted queries, never by `where`.

    A store may also let through passages that only hold all the words: retrieval checks each candidate.
    """

    tokens: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Not:
    clause: "Filter"


@dataclass(frozen=True, slots=True)
class And:
    clauses: tuple["Filter", ...]


@dataclass(frozen=True, slots=True)
class Or:
    """With no clauses, nothing matches."""

    clauses: tuple["Filter", ...]


Filter = OneOf | Between | Phrase | Not | And | Or

_OPERATORS = "$eq $ne $gt $gte $lt $lte $in $nin $exists $prefix $not"


def parse(where: Where | None) -> Filter | None:
    """Parse a `where`. None, given or returned, is the filter that says nothing."""
    return None if where is None else _Parser().where(where, 1)


def all_of(*filters: Filter | None) -> Filter | None:
    clauses = tuple(clause for clause in filters if clause is not None)
    return And(clauses) if len(clauses) > 1 else clauses[0] if clauses else None


def matches(filter: Filter | None, terms: Set[bytes]) -> bool:
    """Whether a document with these field terms passes."""
    match filter:
        case OneOf():
            return not filter.terms.isdisjoint(terms)
        case Between():
            return any(filter.low <= term < filter.high for term in terms)
        case Not():
            return not matches(filter.clause, terms)
        case And():
            return all(matches(clause, terms) for clause in filter.clauses)
        case Or():
            return any(matches(clause, terms) for clause in filter.clauses)
    return True


class _Parser:
    """Counts clauses and values as it goes, so that an oversized filter is refused early."""

    def __init__(self) -> None:
        self.clauses = self.values = 0

    def where(self, where: object, depth: int) -> Filter | None:
        if not isinstance(where, dict | Mapping):
            raise InvalidInput(f'a filter is a dict such as {{"team": "payments"}}, not {where!r:.60}')
        return all_of(*[self._entry(key, value, depth) for key, value in where.items()])

    def _count(self, depth: int) -> None:
        self.clauses += 1
        limits.enforce(depth, limits.FILTER_DEPTH, "levels in the filter", "flatten it")
        limits.enforce(self.clauses, limits.FILTER_CLAUSES, "clauses in the filter", "list values with $in")

    def _entry(self, key: object, value: Any, depth: int) -> Filter | None:
        if not isinstance(key, str):
            raise InvalidInput(f"a filter's keys are field names and operators, not {key!r:.60}")
        self._count(depth)
        if key == "$not":
            clause = self.where(value, depth + 1)
            return Or(()) if clause is None else Not(clause)
        if key in ("$and", "$or"):
            if not isinstance(value, list | tuple):
                raise InvalidInput(f"{key} takes a list of filters, not {value!r:.60}")
            clauses = [self.where(clause, depth + 1) for clause in value]
            if key == "$and":
                return all_of(*clauses)
            return None if None in clauses else Or(tuple(filter(None, clauses)))
        if key.startswith("$"):
            raise InvalidInput(f"unknown filter operator {key!r:.60}; here go field names, $and, $or and $not")
        utf8(key, "a field name")
        return self._condition(key, value, depth)

    def _condition(self, path: str, condition: Any, depth: int) -> Filter:
        if not isinstance(condition, dict | Mapping):
            condition = {"$eq": condition}
        if not condition:
            raise InvalidInput(f"the condition on {path!r} is empty; give a value or one of {_OPERATORS}")
        clauses = tuple(self._operator(path, operator, operand, depth) for operator, operand in condition.items())
        return And(clauses) if len(clauses) > 1 else clauses[0]

    def _operator(self, path: str, operator: object, operand: Any, depth: int) -> Filter:
        place = f"the value of {operator!s:.60} on {path!r:.60}"
        match operator:
            case "$eq" | "$ne":
                if isinstance(operand, list | tuple | Set):
                    raise InvalidInput(f"{place} is a list; use $in or $nin for several values")
                return self._operator(path, "$in" if operator == "$eq" else "$nin", [operand], depth)
            case "$in":
                return self._one_of(path, operand, f"a value for {path!r:.60}")
            case "$nin":
                return Not(self._operator(path, "$in", operand, depth))
            case "$not":
                self._count(depth + 1)
                return Not(self._condition(path, operand, depth + 1))
            case "$exists":
                if not isinstance(operand, bool):
                    raise InvalidInput(f"{place} must be true or false, not {operand!r:.60}")
                return _present(path) if operand else Not(_present(path))
            case "$prefix":
                if not isinstance(operand, str):
                    raise InvalidInput(f"{place} must be a string, not {operand!r:.60}")
                start = _bound(path, operand, place)
                return Between(start, start + b"\xff")  # no UTF-8 text holds that byte
            case "$gt" | "$gte" | "$lt" | "$lte":
                return _range(path, operator, operand, place)
        raise InvalidInput(
            f"unknown filter operator {operator!r:.60} on {path!r:.60}; use one of {_OPERATORS}, "
            "and a dotted name for a nested field"
        )

    def _one_of(self, path: str, values: Any, place: str) -> Filter:
        if not isinstance(values, list | tuple | Set | range | np.ndarray):
            raise InvalidInput(f"$in and $nin on {path!r:.60} take a list, not {values!r:.60}")
        self.values += len(values)
        limits.enforce(self.values, limits.FILTER_VALUES, "values in the filter", "filter on a field that they share")
        name = fields.field(path)
        choice = OneOf(frozenset([name + fields.value_term(scalar(value, place)) for value in values]))
        return Or((choice, Not(_present(path)))) if name + fields.NULL in choice.terms else choice


def _present(path: str) -> Filter:
    return OneOf(frozenset([fields.field(path) + fields.PRESENT]))


def _bound(path: str, operand: object, place: str) -> bytes:
    value = scalar(operand, place)
    if value is None or isinstance(value, bool):
        raise InvalidInput(f"{place} must be a number, a string or a date, not {value!r}")
    if isinstance(value, str):
        limits.enforce(len(value.encode()), limits.FILTER_BOUND_BYTES, f"bytes in {place}", "shorten it")
    return fields.field(path) + fields.value_term(value)


def _range(path: str, operator: object, operand: object, place: str) -> Between:
    bound = _bound(path, (fields.as_time(operand) if isinstance(operand, str) else None) or operand, place)
    kind = bound[: fields.KIND_BYTES]
    if operator in ("$gt", "$lte"):
        bound += b"\0"  # the least term above it
    if operator in ("$gt", "$gte"):
        return Between(bound, kind[:-1] + bytes([kind[-1] + 1]))
    return Between(kind, bound)
