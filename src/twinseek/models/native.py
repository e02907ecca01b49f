"""The embedder and the cross-encoder that run on OpenVINO, with no PyTorch."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from .card import Card
from .local import LocalEmbedder
from .once import Once
from .protocols import clean_texts
from .tokens import Tokenizer

if TYPE_CHECKING:
    from .encoder import Encoder


def _encoder(card: Card, first_only: bool) -> "Encoder":
    from .encoder import Encoder

    return Encoder(card, first_only)


class NativeEmbedder(LocalEmbedder):
    """A BERT, RoBERTa or ModernBERT embedder. Get one from `load_embedder`."""

    def __init__(self, card: Card) -> None:
        super().__init__(card)
        self._encoder = Once(lambda: _encoder(card, card.pooling == "cls"), per_process=True)

    def _embed(self, texts: list[str], prompt: str, cut: bool) -> np.ndarray:
        from .encoder import Tokens

        tokenizer = self._tokenizer()
        opening, closing = tokenizer.opening, tokenizer.closing
        prompted = len(tokenizer.ids(prompt.rstrip())) if prompt else 0
        room = self._card.max_tokens - len(opening) - len(closing) - prompted
        unpooled = len(opening) + prompted if prompt and not self._card.pools_prompt else 0
        sequences, firsts = [], []
        for text in texts:
            ids = tokenizer.ids(prompt + text)
            head, body = ids[:prompted], ids[prompted : prompted + room if cut else None]
            parts = max(1, -(-len(body) // room))
            firsts.append(len(sequences))
            for start, end in pairwise(len(body) * part // parts for part in range(parts + 1)):
                sequences.append(Tokens(opening + head + body[start:end] + closing, unpooled=unpooled))
        pooled = self._encoder().encode(sequences)
        return pooled if len(sequences) == len(texts) else np.add.reduceat(pooled, firsts)


class NativeReranker:
    """A BERT or RoBERTa cross-encoder. Get one from `load_reranker`."""

    def __init__(self, card: Card) -> None:
        self.name, self.revision = card.files.name, card.files.revision
        self._card = card
        self._tokenizer = Once(lambda: Tokenizer(card))
        self._encoder = Once(lambda: _encoder(card, True), per_process=True)

    def warm(self) -> None:
        """Load the tokenizer and the graph now, not on first use."""
        self.score("", [""])

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """The model's logit for each text. A pair that is too long is cut, its longer side first."""
        from .encoder import Tokens

        tokenizer, encoder = self._tokenizer(), self._encoder()
        between, second_type = tokenizer.pair_layout()
        room = self._card.max_tokens - len(tokenizer.opening) - len(between) - len(tokenizer.closing)
        asked = tokenizer.ids(*clean_texts([query]))
        sequences = []
        for passage in map(tokenizer.ids, clean_texts(texts)):
            kept = asked[: max(room // 2, room - len(passage))]
            first = tokenizer.opening + kept + between
            ids = first + passage[: room - len(kept)] + tokenizer.closing
            sequences.append(Tokens(ids, len(first) if second_type else None))

        def dense(x: np.ndarray, name: str) -> np.ndarray:
            weight, bias = (encoder.weights[f"{name}.{part}"].astype(np.float32) for part in ("weight", "bias"))
            return np.einsum("bi,oi->bo", x, weight) + bias

        is_bert = self._card.family == "bert"
        hidden = np.tanh(dense(encoder.encode(sequences), "pooler.dense" if is_bert else "classifier.dense"))
        return dense(hidden, "classifier" if is_bert else "classifier.out_proj")[:, 0]
