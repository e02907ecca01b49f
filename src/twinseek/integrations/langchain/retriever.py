"""An index's passages as a LangChain retriever."""

import asyncio
from typing import Any

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from ...index import Index
from ..passages import Source, find, opened, search_options
from .filters import LangChainFilter, with_filter


class TwinseekRetriever(BaseRetriever):
    """The best `k` passages of an index, which is given open or by its location.

    Other keywords, here and in `invoke`, are `filter` and the options of `Index.search`. A filter given to `invoke`
    applies as well as the one given here.
    """

    index: Index
    k: int = 4
    search_kwargs: dict[str, Any]

    def __init__(self, index: Source, *, filter: LangChainFilter = None, **keywords: Any) -> None:
        own = {name: keywords.pop(name) for name in type(self).model_fields if name in keywords}
        stored = dict(own.pop("search_kwargs", {}))
        if "k" in stored:  # where `as_retriever` has it
            own["k"] = stored.pop("k")
        options = search_options(with_filter(stored), with_filter({"filter": filter, **keywords}))
        super().__init__(index=opened(index), search_kwargs=options, **own)  # type: ignore[call-arg]

    def _get_relevant_documents(
        self, query: str, *, run_manager: object = None, k: int | None = None, verbose: bool = False, **keywords: Any
    ) -> list[Document]:
        options = search_options(with_filter(self.search_kwargs), with_filter(keywords))
        return [
            Document(found.text, id=found.id, metadata={"score": found.score, **found.metadata})
            for found in find(self.index, query, self.k if k is None else k, options)
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: object = None, **keywords: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self._get_relevant_documents, query, **keywords)
