"""Hybrid retrieval for RAG. Importing this loads nothing: each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .context.llm import OpenAIChat as OpenAIChat
    from .documents import Document as Document
    from .errors import TwinseekError as TwinseekError
    from .index import Index as Index
    from .models import Embedder as Embedder
    from .models import EndpointReranker as EndpointReranker
    from .models import OpenAIEmbedder as OpenAIEmbedder
    from .models import Reranker as Reranker
    from .models import SentenceTransformerEmbedder as SentenceTransformerEmbedder
    from .models import load_embedder as load_embedder
    from .models import load_reranker as load_reranker
    from .passages import Citation as Citation
    from .retrieval.auto import Auto as Auto
    from .retrieval.channels import DenseRetriever as DenseRetriever
    from .retrieval.channels import SparseRetriever as SparseRetriever
    from .retrieval.fusion import RRF as RRF
    from .retrieval.fusion import Cascade as Cascade
    from .retrieval.fusion import Fusion as Fusion
    from .retrieval.fusion import Weighted as Weighted
    from .retrieval.fusion import rrf as rrf
    from .retrieval.hits import Hit as Hit
    from .retrieval.hybrid import HybridRetriever as HybridRetriever
    from .retrieval.protocol import Retriever as Retriever
    from .retrieval.protocol import Scored as Scored
    from .retrieval.protocol import Spread as Spread

_EXPORTS = {
    "context.llm": "OpenAIChat",
    "documents": "Document",
    "errors": "TwinseekError",
    "index": "Index",
    "models": "Embedder EndpointReranker OpenAIEmbedder Reranker SentenceTransformerEmbedder",
    "models.loading": "load_embedder load_reranker",
    "passages": "Citation",
    "retrieval.auto": "Auto",
    "retrieval.channels": "DenseRetriever SparseRetriever",
    "retrieval.fusion": "Cascade Fusion RRF Weighted rrf",
    "retrieval.hits": "Hit",
    "retrieval.hybrid": "HybridRetriever",
    "retrieval.protocol": "Retriever Scored Spread",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'twinseek' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
