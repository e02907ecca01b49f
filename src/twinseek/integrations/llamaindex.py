"""An index's passages as a LlamaIndex retriever."""

import asyncio
from typing import Any

from ..errors import InvalidInput, MissingExtra
from ..filters import Where
from .dialects import inexact
from .passages import Found, Source, find, opened, search_options

try:
    from llama_index.core.callbacks import CallbackManager
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import NodeRelationship, NodeWithScore, QueryBundle, RelatedNodeInfo, TextNode
    from llama_index.core.vector_stores import FilterCondition, FilterOperator, MetadataFilter, MetadataFilters
except ImportError as error:
    raise MissingExtra("the LlamaIndex adapter", "llamaindex") from error

_OPERATORS = {
    FilterOperator.EQ: "$eq",
    FilterOperator.NE: "$ne",
    FilterOperator.GT: "$gt",
    FilterOperator.GTE: "$gte",
    FilterOperator.LT: "$lt",
    FilterOperator.LTE: "$lte",
    FilterOperator.IN: "$in",
    FilterOperator.NIN: "$nin",
    FilterOperator.ANY: "$in",
    FilterOperator.CONTAINS: "$eq",  # of a list field, whose every member counts
}


class TwinseekRetriever(BaseRetriever):
    """The best passages of an index, which is given open or by its location. `options` are those of `Index.search`."""

    def __init__(
        self,
        index: Source,
        similarity_top_k: int = 4,
        filters: MetadataFilters | None = None,
        callback_manager: CallbackManager | None = None,
        **options: Any,
    ) -> None:
        super().__init__(callback_manager)
        self.similarity_top_k, self.filters, self._options = similarity_top_k, filters, options
        self._filtered_options()
        self.index = opened(index)

    def _filtered_options(self) -> dict[str, Any]:
        return search_options(self._options, where=None if self.filters is None else as_where(self.filters))

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        options = self._filtered_options()
        if not self.index.model:  # else the bundle's vector may be another retriever's, from another model
            options = {"vector": query_bundle.embedding} | options
        elif query_bundle.custom_embedding_strs:  # as HyDE makes them
            options = {"vector": self.index.model.embed_queries(query_bundle.custom_embedding_strs).mean(0)} | options
        return list(map(_node, find(self.index, query_bundle.query_str, self.similarity_top_k, options)))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def as_where(filters: MetadataFilters | MetadataFilter) -> Where:
    if isinstance(filters, MetadataFilter):
        return _comparison(filters)
    if not isinstance(filters, MetadataFilters):
        raise InvalidInput(f"filters must be MetadataFilters, not {filters!r:.60}; give a dict as where=")
    if not (clauses := list(map(as_where, filters.filters))):
        return {}
    if filters.condition == FilterCondition.NOT:
        return {"$not": {"$or": clauses}}
    return {"$or" if filters.condition == FilterCondition.OR else "$and": clauses}


def _comparison(filter: MetadataFilter) -> Where:
    key, operator, value = filter.key, filter.operator, filter.value
    if operator not in (*_OPERATORS, FilterOperator.ALL):
        raise inexact(key, f"an index has nothing like {operator.name}", "use another operator, or where=")
    if value is None:
        raise inexact(key, "LlamaIndex's stores disagree on what None matches", "use where=")
    if operator != FilterOperator.ALL:
        return {key: {_OPERATORS[operator]: value}}
    if not isinstance(value, list):
        raise InvalidInput(f"ALL on {key!r:.60} takes a list, not {value!r:.60}")
    return {"$and": [{key: member} for member in value]} if value else {key: {"$ne": None}}


def _node(found: Found) -> NodeWithScore:
    node = TextNode(
        id_=found.id,
        text=found.text,
        metadata=found.metadata,
        excluded_llm_metadata_keys=["document_id"] if found.metadata["title"] else ["document_id", "title"],
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=found.document_id)},
    )
    return NodeWithScore(node=node, score=found.score)
