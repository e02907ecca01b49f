"""What embedders that run in this process have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from .card import Card
from .once import Once
from .protocols import clean_texts, unit_rows
from .recent import RecentQueries
from .tokens import Tokenizer


class LocalEmbedder(ABC):
    """An embedder whose files are on this machine. Nothing is loaded until it is needed."""

    reloadable = True

    def __init__(self, card: Card) -> None:
        self.name, self.revision = card.files.name, card.files.revision
        self._card = card
        self._tokenizer = Once(self._load_tokenizer)
        self._recent = RecentQueries(self._embed_queries)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def _load_tokenizer(self) -> Tokenizer:
        return Tokenizer(self._card)

    @abstractmethod
    def _embed(self, texts: list[str], prompt: str, cut: bool) -> np.ndarray:
        """One row for each text, of any length. Past the window a text is cut, or else read in parts."""

    @property
    def window(self) -> int:
        """How many tokens of a document's text the model reads at once."""
        tokenizer = self._tokenizer()
        around = tokenizer.opening + tokenizer.ids(self._card.passage_prompt) + tokenizer.closing
        return self._card.max_tokens - len(around)

    def warm(self) -> None:
        """Load the tokenizer and the model now, not on first use."""
        self.embed_queries(["warm"])

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """How many tokens each text has, without special tokens or prompt."""
        return self._tokenizer().count(texts)

    def token_offsets(self, texts: Sequence[str]) -> list[np.ndarray]:
        """For each text, the character offset at which each of its tokens starts."""
        return self._tokenizer().offsets(texts)

    def embed_documents(self, texts: Sequence[str]) -> np.ndarray:
        """A text longer than the window is read in equal parts, and gets their mean."""
        return unit_rows(self._embed(clean_texts(texts), self._card.passage_prompt, cut=False), self.name)

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        """A query longer than the window is cut."""
        return self._recent.embed(clean_texts(texts))

    def _embed_queries(self, texts: list[str]) -> np.ndarray:
        return unit_rows(self._embed(texts, self._card.query_prompt, cut=True), self.name)
