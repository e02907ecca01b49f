"""Embedders and rerankers. Importing this loads no tokenizer, model runtime or HTTP client."""

from .loading import DEFAULT_EMBEDDER, DEFAULT_RERANKER, MULTILINGUAL_EMBEDDER, load_embedder, load_reranker
from .protocols import Embedder, Reranker
from .pytorch import SentenceTransformerEmbedder, SentenceTransformerReranker
from .remote import EndpointReranker, OpenAIEmbedder

__all__ = [
    "DEFAULT_EMBEDDER",
    "DEFAULT_RERANKER",
    "MULTILINGUAL_EMBEDDER",
    "Embedder",
    "EndpointReranker",
    "OpenAIEmbedder",
    "Reranker",
    "SentenceTransformerEmbedder",
    "SentenceTransformerReranker",
    "load_embedder",
    "load_reranker",
]
