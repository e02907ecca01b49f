"""The default counter of a context: a tokenizer by rules, with no vocabulary to load.

It splits text as byte-pair tokenizers do, and charges each piece a little more than they usually do. Chunking has an
estimate of its own, which must never fall short of an embedder's count and so would leave a third of a budget unused.
"""

import numpy as np

from ..jit import kernel

_WHOLE = 20  # costs are in twentieths of a token
_SHORT_WORD = 5  # letters


def count_tokens(text: str) -> int:
    """About how many tokens a language model makes of a text, erring on the high side."""
    return -(-_cost(np.frombuffer(text.encode(errors="replace"), np.uint8)) // _WHOLE)


@kernel
def _cost(text: np.ndarray) -> int:
    cost, letters, before = 0, 0, 0
    for byte in text:
        if 0x61 <= byte <= 0x7A:  # a short word is one token, and a longer one gains one with every four letters
            letters += 1
            cost += _WHOLE if letters == 1 else 5 * (letters > _SHORT_WORD)
        elif 0x41 <= byte <= 0x5A:
            letters = 1
            cost += 14 if 0x41 <= before <= 0x5A else _WHOLE + 4
        else:
            letters = 0
            if byte == 0x20:  # one space is part of the word after it
                cost += 5 * (before == 0x20)
            elif 0x30 <= byte <= 0x39:
                cost += 14 + _WHOLE * (before == 0x20)
            elif byte < 0x80:
                cost += _WHOLE
            elif byte >= 0xC0:  # the first byte of an accented Latin letter, of another alphabet's, or of a symbol
                cost += 50 if byte < 0xCA else 19 if byte < 0xE0 else 32 if byte < 0xF0 else 60
        before = byte
    return cost
