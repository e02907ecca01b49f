"""Writing a `where` in another engine's filter language."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any, Generic, Literal, TypeVar

from .. import filters
from ..errors import InvalidInput
from ..fields import as_time, moment_of
from ..filters import Where
from ..metadata import scalar

T = TypeVar("T")
Value = bool | int | float | str | datetime  # a time is in UTC
Kind = Literal["boolean", "number", "text", "time"]


class Dialect(ABC, Generic[T]):
    """A subclass writes each condition with the meaning that it has in an index, or raises `inexact`."""

    def translate(self, where: Where | None) -> T | None:
        """None for a filter that says nothing."""
        return None if where is None or filters.parse(where) is None else self._where(where)

    @abstractmethod
    def all_of(self, clauses: list[T]) -> T: ...

    @abstractmethod
    def any_of(self, clauses: list[T]) -> T:
        """With no clauses, nothing matches."""

    @abstractmethod
    def negate(self, clause: T) -> T: ...

    @abstractmethod
    def one_of(self, field: str, values: list[Value]) -> T:
        """The values are of one `kind`, and there is at least one."""

    @abstractmethod
    def compare(self, field: str, operator: str, bound: Value) -> T:
        """`operator` is gt, gte, lt or lte."""

    @abstractmethod
    def prefix(self, field: str, start: str) -> T: ...

    @abstractmethod
    def exists(self, field: str) -> T: ...

    @abstractmethod
    def null(self, field: str) -> T:
        """The field is null or missing."""

    def _where(self, where: Where) -> T:
        return self._every([self._entry(key, value) for key, value in where.items()])

    def _entry(self, key: str, value: Any) -> T:
        match key:
            case "$not":
                return self.negate(self._where(value))
            case "$and":
                return self._every(list(map(self._where, value)))
            case "$or":
                return self._some(list(map(self._where, value)))
        return self._condition(key, value)

    def _condition(self, field: str, condition: Any) -> T:
        operators = condition if isinstance(condition, Mapping) else {"$eq": condition}
        return self._every([self._operator(field, operator, operand) for operator, operand in operators.items()])

    def _operator(self, field: str, operator: str, operand: Any) -> T:
        match operator:
            case "$eq" | "$ne" | "$in" | "$nin":
                clause = self._membership(field, operand if operator.endswith("in") else [operand])
                return self.negate(clause) if operator.startswith("$n") else clause
            case "$not":
                return self.negate(self._condition(field, operand))
            case "$exists":
                return self.exists(field) if operand else self.negate(self.exists(field))
            case "$prefix":
                return self.prefix(field, operand)
        return self.compare(field, operator.removeprefix("$"), timed(_value(operand)))

    def _membership(self, field: str, operands: Any) -> T:
        groups: dict[Kind, list[Value]] = {}
        for value in (_value(operand) for operand in operands if operand is not None):
            groups.setdefault(kind(value), []).append(value)
        clauses = [self.one_of(field, values) for values in groups.values()]
        return self._some([*clauses, self.null(field)] if any(operand is None for operand in operands) else clauses)

    def _every(self, clauses: list[T]) -> T:
        return clauses[0] if len(clauses) == 1 else self.all_of(clauses)

    def _some(self, clauses: list[T]) -> T:
        return clauses[0] if len(clauses) == 1 else self.any_of(clauses)


def kind(value: Value) -> Kind:
    if isinstance(value, bool):
        return "boolean"
    return "text" if isinstance(value, str) else "time" if isinstance(value, datetime) else "number"


def timed(value: Any) -> Any:
    """The time that a text such as 2024-05-01 stands for. Any other value stays as it is."""
    return _value(as_time(value) or value) if isinstance(value, str) else value


def of_kind(expected: Kind, field: str, value: Value) -> Any:
    """A value for a field of a declared type. Servers would convert one of another type, and filters never do."""
    value = timed(value) if expected == "time" else value
    if kind(value) != expected:
        raise inexact(field, f"it holds {expected} values, and {value!r:.60} is not one", "give a value of that type")
    return value


def check_prefix(held: Kind, field: str) -> None:
    if held != "text":
        raise inexact(field, f"it holds {held} values, which have no prefix", "use a range")


def inexact(field: str, cause: str, remedy: str) -> InvalidInput:
    return InvalidInput(f"the filter on {field!r:.60} cannot be applied exactly: {cause}; {remedy}")


def _value(operand: Any) -> Any:
    value = scalar(operand, "a filter's value")
    return moment_of(value).astimezone(UTC) if isinstance(value, date) else value
