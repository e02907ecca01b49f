"""Models run by sentence-transformers: any architecture that it knows, on any device."""

import os
import threading
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..errors import MissingExtra, ModelError
from .card import Card, read_card
from .files import TOKENIZER, locate, silence_hub_client
from .local import LocalEmbedder
from .once import Once
from .protocols import clean_texts
from .tokens import Tokenizer


class _Model:
    """A sentence-transformers model, loaded on first use. Calls take turns, as they change its tokenizer's state."""

    def __init__(self, kind: str, card: Card, device: str | None) -> None:
        if find_spec("sentence_transformers") is None:
            raise MissingExtra(
                f"running {card.files.name} ({card.family}, on {device or 'any device'})", "sentence-transformers"
            )
        self._kind, self._files, self._device = kind, card.files, device
        self.loaded = Once(self._load)
        self._turn = Once(threading.Lock, per_process=True)

    def _load(self) -> Any:
        silence_hub_client()
        import sentence_transformers

        files = self._files
        options = {"device": self._device, "revision": files.revision if files.on_hub else None}
        load = getattr(sentence_transformers, self._kind)
        try:
            try:
                return load(files.name, local_files_only=True, **options)
            except (OSError, TypeError, ValueError):  # some of its files are not downloaded yet
                return load(files.name, **options)
        except Exception as error:
            raise ModelError(f"sentence-transformers cannot load {files.name}: {error}") from error

    def call(self, method: str, inputs: list, **options: Any) -> np.ndarray:
        with self._turn():
            return np.asarray(getattr(self.loaded(), method)(inputs, show_progress_bar=False, **options), np.float32)


class SentenceTransformerEmbedder(LocalEmbedder):
    """An embedder run by sentence-transformers. `device=None` takes a GPU if there is one."""

    def __init__(self, name: str | os.PathLike[str], *, revision: str | None = None, device: str | None = None) -> None:
        super().__init__(read_card(locate(name, revision)))
        self._model = _Model("SentenceTransformer", self._card, device)

    def _load_tokenizer(self) -> Tokenizer:
        if self._card.files.fetch(TOKENIZER):
            return super()._load_tokenizer()
        loaded = self._model.loaded().tokenizer
        own = getattr(loaded, "backend_tokenizer", loaded)
        if not hasattr(own, "to_str"):
            raise ModelError(f"{self.name} has no {TOKENIZER}, so passages cannot be measured; add one to its folder")
        return Tokenizer(self._card, own.to_str())

    def _embed(self, texts: list[str], prompt: str, cut: bool) -> np.ndarray:
        if not texts:
            return self._embed([""], prompt, cut)[:0]
        split = [[text] if cut else self._parts(text) for text in texts]
        vectors = self._model.call("encode", [part for parts in split for part in parts], prompt=prompt)
        return np.add.reduceat(vectors, np.cumsum([0, *map(len, split[:-1])]))

    def _parts(self, text: str) -> list[str]:
        """Halves the text until each part fits the window."""
        if len(text) < 2 or self.count_tokens([text])[0] <= self.window:
            return [text]
        middle = text.rfind(" ", len(text) // 4 + 1, len(text) // 2 + 1)
        middle = middle if middle > 0 else len(text) // 2
        return self._parts(text[:middle]) + self._parts(text[middle:])


class SentenceTransformerReranker:
    """A cross-encoder run by sentence-transformers."""

    def __init__(self, name: str | os.PathLike[str], *, revision: str | None = None, device: str | None = None) -> None:
        card = read_card(locate(name, revision))
        card.require_role(reranks=True)
        self.name, self.revision = card.files.name, card.files.revision
        self._model = _Model("CrossEncoder", card, device)

    def warm(self) -> None:
        """Load the model now, not on first use."""
        self._model.loaded()

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """The model's logit for each text."""
        [query] = clean_texts([query])
        pairs = [(query, text) for text in clean_texts(texts)]
        return self._model.call("predict", pairs, activation_fn=lambda logits: logits)
