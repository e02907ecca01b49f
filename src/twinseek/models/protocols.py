"""What the rest of twinseek asks of a model, and the checks on what goes into and comes out of one."""

from collections.abc import Iterable, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from ..errors import InvalidInput, ModelError


@runtime_checkable
class Embedder(Protocol):
    """Turns texts into unit float32 rows, one for each text."""

    def embed_documents(self, texts: Sequence[str]) -> np.ndarray: ...

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray: ...


@runtime_checkable
class Reranker(Protocol):
    """Gives each text one score for a query; higher is better."""

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray: ...


def clean_texts(texts: Iterable[str]) -> list[str]:
    """The texts as a list, each lone surrogate replaced by "?": neither tokenizers nor JSON can carry one."""
    if isinstance(texts, str | bytes):
        raise InvalidInput("a model takes a list of texts, not one bare text; write [text]")
    cleaned = []
    for text in texts:
        if not isinstance(text, str):
            raise InvalidInput(f"text {len(cleaned)} is {type(text).__name__}; a model reads only str")
        cleaned.append(text if text.isascii() else text.encode(errors="replace").decode())
    return cleaned


def unit_rows(vectors: np.ndarray, model: str) -> np.ndarray:
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    if not all(0 < norm < np.inf for norm in norms.ravel().tolist()):
        raise ModelError(f"{model} gave a vector that is zero or not finite; check the model")
    return (vectors / norms).astype(np.float32, copy=False)
