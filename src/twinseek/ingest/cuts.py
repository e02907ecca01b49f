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
        r"(?ms)^```.*?^```+|\n[ \t\r]*\n(?=\S)",  # not within a fenced or indented block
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
    marks = _marks(offsets, len(text))
    for start, end in _halve(text, marks, room, 0, len(text), 0):
        if visible := _VISIBLE.search(text, start, end):
            yield visible.start(), start + len(text[start:end].rstrip())


def _marks(offsets: np.ndarray, length: int) -> np.ndarray:
    """The offsets and the text's end, with more marks put within any very long token."""
    starts = np.concatenate(([0], offsets[1:])).astype(np.int64)
    parts = np.maximum(1, -(-np.diff(starts, append=length) // CHARACTERS_PER_TOKEN))
    within = np.arange(parts.sum()) - np.repeat(parts.cumsum() - parts, parts)
    return np.append(np.repeat(starts, parts) + within * CHARACTERS_PER_TOKEN, length)


def _halve(text: str, marks: np.ndarray, room: int, start: int, end: int, level: int) -> Iterator[tuple[int, int]]:
    """Cut a span in two at one kind of boundary until the parts fit, and try the next kind where there is none.

    A hash of the words after each boundary picks among them. Cuts thus depend on content and not on position,
    and an edit moves only those beside it.
    """
    if level == len(_BOUNDARIES):
        yield from _unbroken(text, marks, room, start, end)
        return
    ends = [match.end() for match in _BOUNDARIES[level].finditer(text, start, end)]
    ranks = np.array([crc32(text[at : at + 32].encode()) for at in ends])
    tokens = marks.searchsorted(ends)
    spans = [(start, end)]
    while spans:
        start, end = spans.pop()
        first, last = marks.searchsorted((start, end))
        if last - first <= room:
            yield start, end
            continue
        least = max(1, room * 2 // 5)  # no part is tiny
        low, high = tokens.searchsorted((first + least, last - least + 1))
        if low >= high:
            yield from _halve(text, marks, room, start, end, level + 1)
            continue
        best = np.flatnonzero(ranks[low:high] == ranks[low:high].max())
        middle = ends[low + best[len(best) // 2]]
        spans += [(middle, end), (start, middle)]


def _unbroken(text: str, marks: np.ndarray, room: int, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Equal pieces of a span that has no space near its middle."""
    first, last = marks.searchsorted((start, end))
    while last - first > room and end - start > 1:
        share = -(-(last - first) // -(-(last - first) // room))
        high = min(end - 1, max(start + 1, int(marks[first + share])))
        middle = _last_cut(text, start + 1, high)
        yield start, middle
        start, first = middle, marks.searchsorted(middle)
    yield start, end


def _last_cut(text: str, low: int, high: int) -> int:
    if text[high].isspace():
        return high
    for boundary in (_BOUNDARIES[-1], *_LAST_RESORTS):
        if ends := [match.end() for match in boundary.finditer(text, low, high)]:
            return ends[-1]
    unmarked = (end for end in range(high, max(low, high - 8), -1) if unicodedata.category(text[end])[0] != "M")
    return next(unmarked, high)  # a letter keeps its accents
