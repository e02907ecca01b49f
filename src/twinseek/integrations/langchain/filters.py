"""LangChain's `filter=` as a `where`."""

from collections.abc import Mapping
from typing import Any

from langchain_core.structured_query import (
    Comparator,
    Comparison,
    FilterDirective,
    Operation,
    Operator,
    StructuredQuery,
    Visitor,
)

from ...filters import Where
from ..dialects import inexact
from ..passages import search_options

LangChainFilter = Where | FilterDirective | None


class TwinseekTranslator(Visitor):
    """The `structured_query_translator` of a `SelfQueryRetriever`."""

    allowed_operators = tuple(Operator)
    allowed_comparators = tuple(each for each in Comparator if each not in (Comparator.CONTAIN, Comparator.LIKE))

    def visit_operation(self, operation: Operation) -> Where:
        clauses = [argument.accept(self) for argument in operation.arguments]
        if operation.operator == Operator.NOT:
            return {"$not": {"$or": clauses}}
        return {f"${operation.operator.value}": clauses}

    def visit_comparison(self, comparison: Comparison) -> Where:
        comparator, value = comparison.comparator, comparison.value
        if comparator not in self.allowed_comparators:
            raise inexact(
                comparison.attribute, f"{comparator.value} may look inside text", "use eq for a list's member"
            )
        operand = list(map(_operand, value)) if isinstance(value, list) else _operand(value)
        return {comparison.attribute: {f"${comparator.value}": operand}}

    def visit_structured_query(self, structured_query: StructuredQuery) -> tuple[str, dict[str, Any]]:
        filter = structured_query.filter
        return structured_query.query, {} if filter is None else {"filter": filter.accept(self)}


def with_filter(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `Index.search` for a LangChain call's keywords, where the filter is named `filter`."""
    options = dict(given)
    filter = options.pop("filter", None)
    return search_options(options, where=as_where(filter))


def as_where(filter: LangChainFilter) -> Where | None:
    return filter.accept(TwinseekTranslator()) if isinstance(filter, FilterDirective) else filter


def _operand(value: Any) -> Any:
    """LangChain's query parser writes a date as {"date": "2024-05-01", "type": "date"}."""
    if isinstance(value, Mapping) and value.get("type") in ("date", "datetime"):
        return value.get(value["type"], value)
    return value
