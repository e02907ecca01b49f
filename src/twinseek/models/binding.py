"""An index's model: what is stored about it, and the check that the one given is the same."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import InvalidInput, ModelError, SettingsMismatch
from .loading import load_embedder
from .protocols import Embedder, unit_rows

Model = str | os.PathLike[str] | Embedder | None
Description = dict[str, Any]

_PROBE = "How are card numbers protected?"
_PROBE_NUMBERS = 32
_SAME = 0.95  # the least cosine between two probes of one model, which may run at another precision


def as_embedder(model: Model) -> Embedder | None:
    if isinstance(model, str | os.PathLike):
        return load_embedder(model)
    if model is not None and not isinstance(model, Embedder):
        raise InvalidInput(
            f"model must be a name, a folder, None, or have embed_documents and embed_queries; {model!r:.60} is none"
        )
    return model


def describe(embedder: Embedder | None) -> Description | None:
    """What an index stores. Only a `reloadable` model is ever loaded from it; no address or key is in it."""
    if embedder is None:
        return None
    name = getattr(embedder, "name", None)
    return {
        "name": name if isinstance(name, str) else f"custom:{type(embedder).__name__}",
        "revision": getattr(embedder, "revision", None),
        "reloadable": getattr(embedder, "reloadable", False) is True,
    }


class BoundModel:
    """The model of an open index, loaded when it is first needed. False if the index has none."""

    def __init__(self, location: str, stored: Description | None) -> None:
        self._location, self.stored = location, stored
        self._embedder: Embedder | None = None

    def __bool__(self) -> bool:
        return self.stored is not None

    def accept(self, model: Model) -> None:
        """Use the model that the caller gave, or raise if it is not the stored one."""
        stored = self.stored
        if stored and stored["reloadable"] and model == stored["name"]:
            return
        try:
            embedder = as_embedder(model)
        except ModelError as error:
            raise self._mismatch(repr(model)) from error
        given = describe(embedder)
        if not (stored and given and embedder is not None):
            if stored or given:
                raise self._mismatch(repr(given and given["name"]))
            return
        if stored["revision"] and stored["revision"] == given["revision"]:  # the same files, wherever they lie
            self._embedder = embedder
            return
        if stored["name"] != given["name"]:
            raise self._mismatch(repr(given["name"]))
        if stored["revision"] != given["revision"]:
            raise self._mismatch(f"its revision {given['revision']}")
        if stored.get("probe") and not _alike(stored["probe"], _probe(embedder)):
            raise self._mismatch(f"this {given['name']!r}, which gives other vectors")
        self._embedder = embedder

    @property
    def embedder(self) -> Embedder:
        if self._embedder is None:
            if not (self.stored and self.stored["reloadable"]):
                name = self.stored and self.stored["name"]
                raise ModelError(f"{self._location} was built with {name!r}, which is not stored; give it as model=")
            self._embedder = load_embedder(self.stored["name"], revision=self.stored["revision"])
        return self._embedder

    def embed_documents(self, texts: Sequence[str]) -> np.ndarray:
        return self._checked(self.embedder.embed_documents, texts)

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        return self._checked(self.embedder.embed_queries, texts)

    def fingerprint(self) -> Description:
        """What tells a model that cannot be stored from another of the same name."""
        if self.stored and not self.stored["reloadable"] and self._embedder is not None:
            with suppress(Exception):  # an embedder may know only its own texts; its name must then do
                return {"probe": _probe(self._embedder)}
        return {}

    def _checked(self, embed: Callable[[Sequence[str]], Any], texts: Sequence[str]) -> np.ndarray:
        vectors, name = np.asarray(embed(texts), np.float32), self.stored and self.stored["name"]
        if vectors.ndim != 2 or len(vectors) != len(texts):
            raise ModelError(
                f"{name} gave an array of shape {vectors.shape} for {len(texts)} texts; expected a row each"
            )
        return unit_rows(vectors, str(name))

    def _mismatch(self, given: str) -> SettingsMismatch:
        stored = self.stored or {}
        remedy = "give that one" if stored and not stored["reloadable"] else "omit model="
        return SettingsMismatch(
            f"{self._location} was built with the model {stored.get('name')!r}, not {given}; "
            f"{remedy}, or copy the index with the new one"
        )


def _probe(embedder: Embedder) -> list[float]:
    """One query's vector, folded into a few numbers."""
    vector = np.asarray(embedder.embed_queries([_PROBE]), float)[0]
    folded = np.bincount(np.arange(len(vector)) % _PROBE_NUMBERS, vector)
    return [len(vector), *(folded / (np.linalg.norm(folded) or 1)).round(4).tolist()]


def _alike(stored: list[float], given: list[float]) -> bool:
    return stored == given or (stored[0] == given[0] and float(np.dot(stored[1:], given[1:])) >= _SAME)
