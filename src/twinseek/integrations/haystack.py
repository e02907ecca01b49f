"""An index's passages as a Haystack component."""

import asyncio
import dataclasses
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

from ..errors import InvalidInput, MissingExtra
from ..filters import Where
from ..index import Index
from ..stores.served.urls import shown
from .dialects import inexact, timed
from .passages import Source, find, opened, search_options

try:
    from haystack import Document, component, default_from_dict, default_to_dict
    from haystack.document_stores.types import FilterPolicy
    from haystack.utils import Secret
except ImportError as error:
    raise MissingExtra("the Haystack adapter", "haystack") from error

Filters = dict[str, Any]

_RANGES = {">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}
_OPERATORS = {"==": "$eq", "!=": "$ne", "in": "$in", "not in": "$nin", **_RANGES}
_DOCUMENT_FIELDS = {field.name for field in dataclasses.fields(Document)}


@component
class TwinseekRetriever:
    """The best passages of an index, which is given open or by its location. `options` are those of `Index.search`.

    Filters given to `run` apply as well as those given here, unless `filter_policy` is "replace".
    """

    def __init__(
        self,
        index: Source | Secret,
        filters: Filters | None = None,
        top_k: int = 10,
        filter_policy: FilterPolicy | str = FilterPolicy.MERGE,
        **options: Any,
    ) -> None:
        search_options(options, where=as_where(filters))
        self._source, self._options, self.filters, self.top_k = index, options, filters, top_k
        self.filter_policy = FilterPolicy.from_str(str(filter_policy))

    @cached_property
    def index(self) -> Index:
        source: Any = self._source.resolve_value() if isinstance(self._source, Secret) else self._source
        return opened(source)

    @component.output_types(documents=list[Document])
    def run(
        self,
        query: str,
        filters: Filters | None = None,
        top_k: int | None = None,
        query_embedding: list[float] | None = None,
    ) -> dict[str, list[Document]]:
        """`query_embedding` is for an index that holds the caller's own vectors."""
        replaced = filters and self.filter_policy == FilterPolicy.REPLACE
        options = search_options(
            self._options,
            {"where": None if replaced else as_where(self.filters)},
            {} if query_embedding is None else {"vector": query_embedding},
            where=as_where(filters),
        )
        passages = find(self.index, query, self.top_k if top_k is None else top_k, options)
        return {"documents": [Document(id=p.id, content=p.text, meta=p.metadata, score=p.score) for p in passages]}

    @component.output_types(documents=list[Document])
    async def run_async(
        self,
        query: str,
        filters: Filters | None = None,
        top_k: int | None = None,
        query_embedding: list[float] | None = None,
    ) -> dict[str, list[Document]]:
        return await asyncio.to_thread(self.run, query, filters, top_k, query_embedding)

    def close(self) -> None:
        """Close the index if this component opened it. The next run opens it again."""
        if (index := vars(self).pop("index", None)) and index is not self._source:
            index.close()

    def to_dict(self) -> dict[str, Any]:
        return default_to_dict(
            self,
            index=self._source if isinstance(self._source, Secret) else _saved(self._source),
            filters=self.filters,
            top_k=self.top_k,
            filter_policy=self.filter_policy.value,
            **self._options,
        )

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return default_from_dict(cls, data)


def as_where(filters: Filters | None) -> Where | None:
    return None if filters is None or filters == {} else _clause(filters)


def _clause(clause: Any) -> Where:
    match clause:
        case {"field": str(field), "operator": str(operator), "value": value} if operator in _OPERATORS:
            return _comparison(field, operator, value)
        case {"operator": "AND" | "OR" | "NOT" as operator, "conditions": [*conditions]} if "field" not in clause:
            joined = {"$or" if operator == "OR" else "$and": list(map(_clause, conditions))}
            return {"$not": joined} if operator == "NOT" else joined
    remedy = "give a Mongo-style filter as where=" if isinstance(clause, Mapping) else "write it as a dict"
    raise InvalidInput(
        f"{clause!r:.100} is no Haystack filter: a field, an operator ({', '.join(_OPERATORS)}) and a value, "
        f"or an operator (AND, OR, NOT) and conditions; {remedy}"
    )


def _comparison(field: str, operator: str, value: Any) -> Where:
    name = field.removeprefix("meta.")
    if name == field and ("." in field or field in _DOCUMENT_FIELDS):
        raise inexact(field, "an index filters on metadata alone", "name a field of meta, as meta.NAME")
    operand = (
        list(map(timed, value)) if isinstance(value, list) else timed(value)
    )  # Haystack equates spellings of a time
    if operator in _RANGES:
        if operand is None:
            return {"$or": []}
        if isinstance(operand, str):
            raise inexact(field, f"Haystack orders text only as dates, and {value!r:.60} is none", "write YYYY-MM-DD")
    return {name: {_OPERATORS[operator]: operand}}


def _saved(source: Source) -> str:
    """A location that opens the same index again, and gives no secret away."""
    if isinstance(source, Index):
        if source.scope is not None:
            raise InvalidInput(
                "a scoped view cannot be saved in a pipeline; give the location, and the scope as where="
            )
        if source.model.stored and not source.model.stored["reloadable"]:
            raise InvalidInput("an index with a custom or remote model cannot be saved in a pipeline; build it in code")
    location = source.location if isinstance(source, Index) else os.fspath(source)
    if "***" in shown(location):
        raise InvalidInput("the index's URL holds a password, so it is not saved; give it as Secret.from_env_var(NAME)")
    return location
