"""A model's tokenizer, the same under `tokenizers` 0.x and 1.x."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .card import Card
from .files import TOKENIZER
from .offsets import Aligner
from .once import Once
from .protocols import clean_texts


class Tokenizer:
    """Text to token ids, never cut or padded, whatever tokenizer.json says. Special tokens are added apart."""

    def __init__(self, card: Card, spec: str | None = None) -> None:
        """`spec` is what tokenizer.json would hold, for a model that has no such file."""
        import tokenizers

        self._lower_case = card.lower_case
        try:
            read: Any = tokenizers.Tokenizer
            loaded = read.from_str(spec) if spec else read.from_file(str(card.files.folder / TOKENIZER))
            if hasattr(loaded, "compile"):
                loaded.padding = loaded.truncation = None
                self._tokenizer = loaded.compile()
            else:
                loaded.no_padding()
                loaded.no_truncation()
                self._tokenizer = loaded
        except Exception as error:  # 0.x raises the base class
            raise card.files.damaged(TOKENIZER, error) from error
        self._aligner = Once(
            lambda: Aligner(
                json.loads(spec) if spec else card.files.read(TOKENIZER), self._tokenizer.id_to_token, card.lower_case
            )
        )

        # What the post-processor puts around one text and between two, found by trying it.
        word = self.ids("a")
        single = self._tokenizer.encode("a").ids
        start = single.index(word[0])
        self.opening: list[int] = single[:start]
        self.closing: list[int] = single[start + len(word) :]

    def ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text.lower() if self._lower_case else text, add_special_tokens=False).ids

    def pair_layout(self) -> tuple[list[int], int]:
        """The tokens between the two texts of a pair, and the segment id of the second."""
        word = len(self.ids("a"))
        pair = self._tokenizer.encode(("a", "a")) if self._is_compiled else self._tokenizer.encode("a", "a")
        return pair.ids[len(self.opening) + word : len(pair.ids) - len(self.closing) - word], pair.type_ids[-1]

    @property
    def _is_compiled(self) -> bool:
        return not hasattr(self._tokenizer, "no_padding")

    def count(self, texts: Iterable[str]) -> list[int]:
        return [len(self.ids(text)) for text in clean_texts(texts)]

    def offsets(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [self._aligner().starts(text, self.ids(text)) for text in clean_texts(texts)]
