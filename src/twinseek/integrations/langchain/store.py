"""An index as a LangChain vector store."""

import asyncio
import uuid
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore

from ... import limits
from ...context.diversity import diversified
from ...documents import Document as StoredDocument
from ...documents import as_ids
from ...errors import InvalidInput
from ...index import Index
from ...models.binding import Model
from ...retrieval.fusion import check_number
from ...retrieval.options import Options, check_count
from ...retrieval.passages import vectors_of
from ..passages import Source, search_options
from .embeddings import LangChainEmbedder
from .filters import LangChainFilter, as_where, with_filter

MMR_CANDIDATES = 2000  # each is compared with every other


class _Results(NamedTuple):
    documents: list[Document]
    scores: list[float]
    vectors: np.ndarray  # of each document's best passage, if they were asked for
    cosines: np.ndarray  # of those to the query


class TwinseekVectorStore(VectorStore):
    """Searches are hybrid, and give documents as they were added, each ranked by its best passage.

    `location` is a folder, a URL or an open `Index`. `embedding` is any LangChain `Embeddings`, or a model as `Index`
    takes it; None means the stored model, or the default one. `settings` are the other arguments of `Index`.
    Every search also takes `filter` and the options of `Index.search`.
    """

    def __init__(self, location: Source, embedding: Embeddings | Model = None, **settings: Any) -> None:
        self._embedding = embedding if isinstance(embedding, Embeddings) else None
        if embedding is not None:
            settings["model"] = LangChainEmbedder(embedding) if isinstance(embedding, Embeddings) else embedding
        if isinstance(location, Index) and settings:
            raise InvalidInput("an open Index has its model and settings already; give its location, or omit them")
        self.index = location if isinstance(location, Index) else Index(location, **settings)

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | Model = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        location: Source | None = None,
        **settings: Any,
    ) -> Self:
        if location is None:
            raise InvalidInput("the store needs a place; give location=, a folder or a URL")
        store = cls(location, embedding, **settings)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @property
    def embeddings(self) -> Embeddings | None:
        return self._embedding

    def add_texts(  # type: ignore[override]
        self,
        texts: Iterable[str],
        metadatas: Sequence[Mapping[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        batch_size: int | None = None,  # LangChain's indexing passes it; the index makes its own batches
    ) -> list[str]:
        """Add or replace documents, all or nothing. One without an id gets a random one."""
        if isinstance(texts, str) or isinstance(ids, str):
            raise InvalidInput("texts and ids are lists; for one, write [text] and [id]")
        texts = list(texts)
        for name, given in (("ids", ids), ("metadatas", metadatas)):
            if given and len(given) != len(texts):
                raise InvalidInput(f"there are {len(texts)} texts and {len(given)} {name}; give one for each text")
        chosen = as_ids(str(uuid.uuid4()) if id is None else id for id in ids or [None] * len(texts))
        rows = zip(chosen, texts, metadatas or [{}] * len(texts), strict=True)
        self.index.add({"id": id, "text": text, "metadata": metadata} for id, text, metadata in rows)
        return chosen

    def add_documents(self, documents: list[Document], ids: list[str] | None = None, **keywords: Any) -> list[str]:
        return super().add_documents(documents, ids=ids or [document.id for document in documents], **keywords)

    def delete(self, ids: list[str] | None = None, *, filter: LangChainFilter = None) -> bool:  # type: ignore[override]
        """Delete by `ids` or by `filter`. With neither, it raises: it never empties the store."""
        self.index.delete(ids, where=as_where(filter))
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        return list(map(_document, self.index.get(ids)))

    def similarity_search(self, query: str, k: int = 4, **keywords: Any) -> list[Document]:
        return self._search(query, k, keywords).documents

    def similarity_search_with_score(self, query: str, k: int = 4, **keywords: Any) -> list[tuple[Document, float]]:
        """With the fused score, for which higher is better."""
        results = self._search(query, k, keywords)
        return list(zip(results.documents, results.scores, strict=True))

    def similarity_search_by_vector(self, embedding: list[float], k: int = 4, **keywords: Any) -> list[Document]:
        return self.similarity_search("", k, vector=embedding, mode="dense", **keywords)

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **keywords: Any
    ) -> list[Document]:
        """Relevance is the fused score, so keyword evidence counts."""
        check_count("k", k, 0)
        check_count("fetch_k", fetch_k, 0)
        limits.enforce(max(k, fetch_k), MMR_CANDIDATES, "candidates for MMR", "lower k and fetch_k")
        check_number("lambda_mult", lambda_mult, 1)
        results = self._search(query, max(k, fetch_k), keywords, vectors=True)
        if not results.documents:
            return []
        order = diversified(np.array(results.scores), results.vectors @ results.vectors.T, 1 - lambda_mult)
        return [results.documents[at] for at in order[:k]]

    def max_marginal_relevance_search_by_vector(
        self, embedding: list[float], k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **keywords: Any
    ) -> list[Document]:
        return self.max_marginal_relevance_search(
            "", k, fetch_k, lambda_mult, vector=embedding, mode="dense", **keywords
        )

    def _similarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **keywords: Any
    ) -> list[tuple[Document, float]]:
        """A threshold needs a score that means the same for every query: the cosine, not the fused one."""
        results = self._search(query, k, keywords, vectors=True)
        return list(zip(results.documents, results.cosines.clip(0, 1).tolist(), strict=True))

    async def _asimilarity_search_with_relevance_scores(
        self, query: str, k: int = 4, **keywords: Any
    ) -> list[tuple[Document, float]]:
        return await asyncio.to_thread(self._similarity_search_with_relevance_scores, query, k, **keywords)

    def _search(self, query: str, k: int, keywords: Mapping[str, Any], *, vectors: bool = False) -> _Results:
        check_count("k", k, 0)
        options = Options(**search_options(with_filter(keywords), {"per_document": 1}))
        with self.index.searcher.open(query, options) as search:
            if not (top := list(islice(search.ranking(), k))):
                return _Results([], [], np.empty(0), np.empty(0))
            snapshot, rows = search.snapshot, np.array([ranked.row for ranked in top])
            ids = [id for id, _ in snapshot.keys(rows)]
            # On OpenSearch a document may have gone, or left the filter, since it was ranked.
            stored = {found.id: found for found in snapshot.documents(ids) if found.passes(search.where)}
            kept = [at for at, id in enumerate(ids) if id in stored]
            matrix = cosines = np.empty(0)
            if vectors:
                if search.vector is None:
                    raise InvalidInput("relevance scores and MMR need vectors; use an index and a mode that have them")
                matrix = vectors_of(snapshot, rows)[kept]
                cosines = matrix @ search.vector
        documents = [_document(stored[ids[at]].document()) for at in kept]
        return _Results(documents, [top[at].score for at in kept], matrix, cosines)


def _document(document: StoredDocument) -> Document:
    return Document(document.text, id=document.id, metadata=document.metadata)
