"""Counting tokens: with an embedder's own tokenizer, or by an estimate."""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

_TOKEN = 20  # costs are in twentieths of a token
_LATER_BYTES = bytes(range(0x80, 0xC0))


@runtime_checkable
class Tokenizer(Protocol):
    """What chunking needs from an embedder. Special tokens are left out."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...

    def token_offsets(self, texts: Sequence[str]) -> list[np.ndarray]:
        """The character at which each token starts."""


def _cautious(byte: int) -> int:
    """High enough for prose, code, numbers and CJK alike."""
    if byte >= 0x80:
        return 16 if byte < 0xE0 else 32 if byte < 0xF0 else 60
    character = chr(byte)
    return 4 if character == " " else 6 if character.islower() else 12 if character.isupper() else 20


def _typical(byte: int) -> int:
    """Four characters to a token in any alphabet, and one from U+3000 on: Han, kana and Hangul."""
    return 5 if byte < 0xE3 else 20


class Estimate:
    """A `Tokenizer` that needs no vocabulary. A character's cost is told by its first byte in UTF-8."""

    def __init__(self, cost: Callable[[int], int]) -> None:
        self._table = bytes(map(cost, range(256)))

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [-(-sum(self._costs(text)) // _TOKEN) for text in texts]

    def token_offsets(self, texts: Sequence[str]) -> list[np.ndarray]:
        spent = (np.frombuffer(b"\0" + self._costs(text), np.uint8).cumsum() for text in texts)
        return [np.searchsorted(total, np.arange(0, total[-1], _TOKEN), "right") - 1 for total in spent]

    def _costs(self, text: str) -> bytes:
        return text.encode(errors="replace").translate(self._table, _LATER_BYTES)


CAUTIOUS = Estimate(_cautious)  # for an embedder that has no tokenizer, whose window must not be overrun
TYPICAL = Estimate(_typical)  # for an index without a model, which has no window
