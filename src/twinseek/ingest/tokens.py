"""Counting tokens: with an embedder's own tokenizer, or by a cautious estimate."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

_TENTHS = 10


@runtime_checkable
class Tokenizer(Protocol):
    """What chunking needs from an embedder. Special tokens are left out."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]: ...

    def token_offsets(self, texts: Sequence[str]) -> list[np.ndarray]:
        """The character at which each token starts."""


def _cost(byte: int) -> int:
    """Tenths of a token for one byte of UTF-8. A character's first byte carries its whole cost."""
    if byte >= 0x80:
        return 0 if byte < 0xC0 else 8 if byte < 0xE0 else 16 if byte < 0xF0 else 30
    character = chr(byte)
    return 2 if character == " " else 3 if character.islower() else 6 if character.isupper() else 10


_COSTS = bytes(map(_cost, range(256)))


def _costs(text: str) -> bytes:
    return text.encode(errors="replace").translate(_COSTS)


def estimate_tokens(text: str) -> int:
    """A count that needs no tokenizer and errs on the high side, for prose, code, numbers and CJK alike."""
    return -(-sum(_costs(text)) // _TENTHS)


class Estimate:
    """The `Tokenizer` for embedders that have none."""

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [estimate_tokens(text) for text in texts]

    def token_offsets(self, texts: Sequence[str]) -> list[np.ndarray]:
        spent = (np.frombuffer(b"\0" + _costs(text).replace(b"\0", b""), np.uint8).cumsum() for text in texts)
        return [np.searchsorted(total, np.arange(0, total[-1], _TENTHS), "right") - 1 for total in spent]
