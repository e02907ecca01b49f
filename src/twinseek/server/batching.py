"""Lets concurrent queries share a call to the model, without making a lone one wait for company."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import TwinseekError
from ..models.binding import BoundModel

LARGEST_BATCH = 32


@dataclass(slots=True)
class _Expected:
    tried: bool = False
    vector: np.ndarray | None = None


class BatchingModel:
    """Stands in for an index's model. The first search to need a vector also embeds the queries waiting behind it."""

    def __init__(self, model: BoundModel, observe_size: Callable[[int], None]) -> None:
        self._model, self._observe_size = model, observe_size
        self._expected: dict[str, _Expected] = {}
        self._embedding = threading.Lock()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def __bool__(self) -> bool:
        return bool(self._model)

    @contextmanager
    def expecting(self, query: str) -> Iterator[None]:
        """Say that a search for this query is on its way."""
        self._expected.setdefault(query, _Expected())
        try:
            yield
        finally:
            self._expected.pop(query, None)

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        own = self._expected.get(texts[0]) if len(texts) == 1 else None
        if own and own.vector is None:
            with self._embedding:
                if not own.tried:
                    self._embed_with_others(texts[0], own)
        return own.vector[None] if own and own.vector is not None else self._model.embed_queries(texts)

    def _embed_with_others(self, text: str, own: _Expected) -> None:
        waiting = [(other, entry) for other, entry in self._expected.copy().items() if not entry.tried]
        batch = dict([(text, own), *waiting][:LARGEST_BATCH])
        for entry in batch.values():
            entry.tried = True
        self._observe_size(len(batch))
        try:
            vectors = self._model.embed_queries(list(batch))
        except TwinseekError:
            if len(batch) == 1:
                raise
            return  # one query may be at fault, and its error is not the others' to read: each tries alone
        for entry, vector in zip(batch.values(), vectors, strict=True):
            entry.vector = vector
