"""From a model's name to the class that runs it."""

import os
from typing import Any, Literal, get_args

from ..errors import InvalidInput
from .card import read_card
from .files import locate
from .local import LocalEmbedder
from .native import NativeEmbedder, NativeReranker
from .pytorch import SentenceTransformerEmbedder, SentenceTransformerReranker

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-small-english-r2"
MULTILINGUAL_EMBEDDER = "ibm-granite/granite-embedding-97m-multilingual-r2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

Precision = Literal["int8", "float"]
_loaded: dict[tuple[str, ...], Any] = {}


def load_embedder(
    name: str | os.PathLike[str] = DEFAULT_EMBEDDER,
    *,
    revision: str | None = None,
    device: str = "cpu",
    precision: Precision = "int8",
) -> LocalEmbedder:
    """The embedder with this hub name or in this folder, shared within the process.

    It is downloaded if need be, and loaded on first use. It runs in int8 where the CPU and the model allow that, and
    else, or with `precision="float"`, in bfloat16 or float32. Other architectures than BERT, RoBERTa and ModernBERT,
    and other devices than "cpu", need the sentence-transformers extra.
    """
    return _load("embedder", name, revision, device, precision)


def load_reranker(
    name: str | os.PathLike[str] = DEFAULT_RERANKER,
    *,
    revision: str | None = None,
    device: str = "cpu",
    precision: Precision = "int8",
) -> NativeReranker | SentenceTransformerReranker:
    """The cross-encoder with this hub name or in this folder, on the same terms as `load_embedder`."""
    return _load("reranker", name, revision, device, precision)


def _load(role: str, name: str | os.PathLike[str], revision: str | None, device: str, precision: Precision) -> Any:
    if precision not in get_args(Precision):
        raise InvalidInput(f"precision must be 'int8' or 'float', not {precision!r}")
    files = locate(name, revision)
    key = (role, files.name, files.revision, device, precision)
    if key not in _loaded:
        card, reranks = read_card(files), role == "reranker"
        card.require_role(reranks)
        model: Any
        if device == "cpu" and not (reranks and card.family == "modernbert") and card.has_native_encoder():
            model = (NativeReranker if reranks else NativeEmbedder)(card, precision)
        else:
            kind = SentenceTransformerReranker if reranks else SentenceTransformerEmbedder
            model = kind(files.name, revision=files.revision, device=device)
        _loaded.setdefault(key, model)
    return _loaded[key]
