"""From a model's name to the class that runs it."""

import os
from typing import Any

from .card import read_card
from .files import locate
from .local import LocalEmbedder
from .native import NativeEmbedder, NativeReranker
from .pytorch import SentenceTransformerEmbedder, SentenceTransformerReranker

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-small-english-r2"
MULTILINGUAL_EMBEDDER = "ibm-granite/granite-embedding-97m-multilingual-r2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

_loaded: dict[tuple[str, ...], Any] = {}


def load_embedder(
    name: str | os.PathLike[str] = DEFAULT_EMBEDDER, *, revision: str | None = None, device: str = "cpu"
) -> LocalEmbedder:
    """The embedder with this hub name or in this folder, shared within the process.

    It is downloaded if need be, and loaded on first use. Other architectures than BERT, RoBERTa and ModernBERT, and
    other devices than "cpu", need the sentence-transformers extra.
    """
    files = locate(name, revision)
    key = ("embedder", files.name, files.revision, device)
    if key not in _loaded:
        card = read_card(files)
        if device == "cpu" and card.has_native_encoder():
            _loaded.setdefault(key, NativeEmbedder(card))
        else:
            _loaded.setdefault(key, SentenceTransformerEmbedder(files.name, revision=files.revision, device=device))
    return _loaded[key]


def load_reranker(
    name: str | os.PathLike[str] = DEFAULT_RERANKER, *, revision: str | None = None, device: str = "cpu"
) -> NativeReranker | SentenceTransformerReranker:
    """The cross-encoder with this hub name or in this folder, on the same terms as `load_embedder`."""
    files = locate(name, revision)
    key = ("reranker", files.name, files.revision, device)
    if key not in _loaded:
        card = read_card(files)
        card.require_cross_encoder()
        if device == "cpu" and card.family != "modernbert" and card.has_native_encoder():
            _loaded.setdefault(key, NativeReranker(card))
        else:
            _loaded.setdefault(key, SentenceTransformerReranker(files.name, revision=files.revision, device=device))
    return _loaded[key]
