"""Where to cut a text that is too long for one passage."""

import re
import unicodedata
from collections.abc import Iterator
from zlib import crc32

import numpy as np

CHARACTERS_PER_TOKEN = 12  # WordPiece reads a word of any length as one unknown token, so length is bounded too

_SENTENCE_END = r"""[.!?…।؟][)\]"'”’»]?"""
_BOUNDARIES = [  # best first; none of them falls within an identifier
    re.compile(pattern)
    for pattern in (
        r"\n[ \t\r]*\n",
        _SENTENCE_END + r"\r?\n",
        r"\n",
        _SENTENCE_END + r"\s|[。！？][」』”]?",
        r"\s|[，、；：]",
    )
]
_LAST_RESORTS = [re.compile(pattern) for pattern in (r"[,;|&)\]}>]|[\u3040-\u9fff]", r"[/\\=]", r"[-_.:]")]
_VISIBLE = re.compile(r"\S")


def cut(text: str, offsets: np.ndarray, room: int) -> Iterator[tuple[int, int]]:
    """Spans of at most `room` tokens that cover all but white space. `offsets` are the tokens' first characters."""

    def character(token: int) -> int:
        return int(offsets[token]) if token < len(offsets) else len(text)

    end = 0
    while visible := _VISIBLE.search(text, end):
        start = visible.start()
        first = int(offsets.searchsorted(start))
        left = len(offsets) - first
        end = max(start + 1, min(character(first + room), start + room * CHARACTERS_PER_TOKEN))
        if end < len(text):
            # Each piece, the last one too, gets at least a third of the room; two pieces do where two are enough.
            least = room * 2 // 5 if left > room * 7 // 4 else max(room // 3, left - room)
            most = min(room, max(least, left - room // 3))
            low, high = max(start + 1, character(first + least)), min(end, character(first + most))
            end = _best_cut(text, low, high) or _last_cut(text, start + 1, end)
        yield start, start + len(text[start:end].rstrip())


def _best_cut(text: str, low: int, high: int) -> int | None:
    """Among equally good boundaries the words that follow decide, so cuts soon fall as before after an edit."""
    for boundary in _BOUNDARIES:
        if ends := [match.end() for match in boundary.finditer(text, low, high)]:
            return max(ends, key=lambda end: (crc32(text[end : end + 32].encode()), end))
    return None


def _last_cut(text: str, low: int, high: int) -> int:
    if text[high].isspace():
        return high
    for boundary in (_BOUNDARIES[-1], *_LAST_RESORTS):
        if ends := [match.end() for match in boundary.finditer(text, low, high)]:
            return ends[-1]
    unmarked = (end for end in range(high, max(low, high - 8), -1) if unicodedata.category(text[end])[0] != "M")
    return next(unmarked, high)  # a letter keeps its accents
