"""The embedder and the cross-encoder that twinseek runs itself, with no PyTorch."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .bert import classify
from .card import Card
from .encoder import Encoder, Tokens
from .local import LocalEmbedder
from .once import Once
from .protocols import clean_texts
from .spread import spread
from .tokens import Tokenizer


class NativeEmbedder(LocalEmbedder):
    """A BERT, RoBERTa or ModernBERT embedder. Get one from `load_embedder`."""

    def __init__(self, card: Card, precision: str) -> None:
        super().__init__(card)
        self._encoder = Once(lambda: Encoder(card, self._tokenizer(), precision, card.pooling == "cls"))

    def _embed(self, texts: list[str], prompt: str, cut: bool) -> np.ndarray:
        tokenizer, encoder = self._tokenizer(), self._encoder()
        opening, closing = tokenizer.opening, tokenizer.closing
        prompted = len(tokenizer.ids(prompt.rstrip())) if prompt else 0
        room = self._card.max_tokens - len(opening) - len(closing) - prompted
        unpooled = len(opening) + prompted if prompt and not self._card.pools_prompt else 0

        def embed(share: list[str]) -> np.ndarray:
            sequences: list[Tokens] = []
            firsts = []
            for text in share:
                ids = tokenizer.ids(prompt + text)
                head, body = ids[:prompted], ids[prompted : prompted + room if cut else None]
                parts = max(1, -(-len(body) // room))
                firsts.append(len(sequences))
                for start, end in pairwise(len(body) * part // parts for part in range(parts + 1)):
                    sequences.append(Tokens(opening + head + body[start:end] + closing, unpooled=unpooled))
            pooled = encoder.encode(sequences)
            return pooled if len(sequences) == len(share) else np.add.reduceat(pooled, firsts)

        return spread(embed, texts)


class NativeReranker:
    """A BERT or RoBERTa cross-encoder. Get one from `load_reranker`."""

    def __init__(self, card: Card, precision: str) -> None:
        self.name, self.revision = card.files.name, card.files.revision
        self._card = card
        self._tokenizer = Once(lambda: Tokenizer(card))
        self._encoder = Once(lambda: Encoder(card, self._tokenizer(), precision, first_only=True))

    def __repr__(self) -> str:
        return f"NativeReranker({self.name!r})"

    def warm(self) -> None:
        """Load the tokenizer and the model now, not on first use."""
        self.score("", [""])

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        """The model's logit for each text. A pair that is too long is cut, its longer side first."""
        tokenizer, encoder = self._tokenizer(), self._encoder()
        between, second_type = tokenizer.pair_layout()
        room = self._card.max_tokens - len(tokenizer.opening) - len(between) - len(tokenizer.closing)
        asked = tokenizer.ids(*clean_texts([query]))

        def pair(text: str) -> Tokens:
            passage = tokenizer.ids(text)
            kept = asked[: max(room // 2, room - len(passage))]
            first = tokenizer.opening + kept + between
            return Tokens(first + passage[: room - len(kept)] + tokenizer.closing, len(first) if second_type else None)

        def score(share: list[str]) -> np.ndarray:
            return classify(self._card, encoder.weights, encoder.encode(list(map(pair, share))))

        return spread(score, clean_texts(texts))
