"""Where each token starts in its text. `tokenizers` 1.x does not say, so tokens are matched back to the text."""

import json
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

# GPT-2's alphabet: printable bytes stand for themselves, and the others follow from U+0100.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF = {256 + place: byte for place, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))}
_SLACK = 16  # bytes that a normaliser may have dropped between two tokens


@lru_cache(maxsize=1 << 16)
def _skeleton(character: str) -> str:
    """What every normaliser leaves of a character: no case, marks, spaces or control codes."""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    return "".join(part for part in folded if unicodedata.category(part)[0] not in "MZC" and part not in "▁\ufffd")


class Aligner:
    """Spells both the text and its tokens in a form that normalising does not change, and walks along the two."""

    def __init__(self, spec: dict[str, Any], token_of: Callable[[int], str], lower_case: bool) -> None:
        model = spec["model"]
        self._token_of = token_of
        self._byte_level = "ByteLevel" in json.dumps([spec.get("pre_tokenizer"), spec.get("normalizer")])
        normalizer = json.dumps(spec.get("normalizer"))
        self._form: Any = next((form for form in ("NFC", "NFKC", "NFD", "NFKD") if f'"{form}"' in normalizer), None)
        self._lower_case = lower_case or "Lowercase" in normalizer
        self._added = {token["id"] for token in spec.get("added_tokens", ())}
        self._unknown = token_of(model["unk_id"]) if model.get("unk_id") is not None else model.get("unk_token")
        self._prefix = model.get("continuing_subword_prefix") or ""
        self._piece = cache(self._spell_token)

    def starts(self, text: str, ids: list[int]) -> np.ndarray:
        """The character offset of each token, never decreasing. Tokens that share a character share its offset."""
        spelling, owners = self._spell_text(text)
        found: list[int] = []
        at = unknown = 0  # unknown tokens since the last known one: each hides at least one byte, and maybe many

        def share_out(end: int) -> None:
            found.extend(at + (end - at) * number // unknown for number in range(unknown))

        lost = False
        for piece in map(self._piece, ids):
            if piece is None:
                unknown, lost = unknown + 1, True
                continue
            start = spelling.find(piece, at + unknown, None if lost else at + len(piece) + _SLACK)
            if unknown:
                share_out(max(start, at))
            found.append(max(start, at))
            at, lost = (at, True) if start < 0 else (start + len(piece), lost and not piece)
            unknown = 0
        share_out(len(spelling))
        return np.append(owners, max(len(text) - 1, 0))[np.minimum(np.array(found, np.int64), len(owners))]

    def _spell_token(self, token_id: int) -> bytes | None:
        token = self._token_of(token_id)
        if token == self._unknown:
            return None
        if not self._byte_level:
            return "".join(map(_skeleton, token.removeprefix(self._prefix))).encode()
        return token.encode() if token_id in self._added else token.translate(_BYTE_OF).encode("latin-1")

    def _spell_text(self, text: str) -> tuple[bytes, np.ndarray]:
        """The text's spelling, and for each of its bytes the offset of the character that it came from."""
        units: Any = text
        if not self._byte_level:
            spelled = [_skeleton(character).encode() for character in text]
        elif self._normalize(text) == text:
            spelled = list(map(str.encode, text))
        else:
            import regex

            units = regex.findall(r"\X", text)
            spelled = [self._normalize(cluster).encode() for cluster in units]
        widths, sizes = (np.fromiter(map(len, items), np.int64, len(items)) for items in (units, spelled))
        return b"".join(spelled), np.repeat(np.cumsum(widths) - widths, sizes)

    def _normalize(self, text: str) -> str:
        text = text.lower() if self._lower_case else text
        return unicodedata.normalize(self._form, text) if self._form else text
