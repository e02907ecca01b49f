"""The best part of a passage that is too long to keep whole."""

import re
from collections.abc import Callable, Iterator, Sequence

from .terms import Span

Weigh = Callable[[str, Sequence[Span]], Sequence[float]]  # how much each span of a text says on the query

# A line that starts with a word in lower case goes on with the sentence before it.
_BREAK = re.compile(
    r"""[.!?…।؟\n。！？](?:(?<=\n)(?![a-z]+[ ,.])\s*|(?<=[。！？])[」』”]?\s*|[)\]"'”’»]?\s+(?![a-z]))"""
)
_WELL_FILLED = 0.7  # below this share of its room, an excerpt goes on into the next sentence


def sentences(text: str, start: int, end: int) -> list[Span]:
    """Sentences and lines, each with the white space after it, so that they cover the span."""
    cuts = [start, *[found.end() for found in _BREAK.finditer(text, start, end)]]
    return list(zip(cuts, cuts[1:] if cuts[-1] == end else [*cuts[1:], end], strict=False))


def best_part(text: str, within: Span, length: int, weigh: Weigh) -> Span:
    """At most `length` characters: the weightiest sentence, and as much around it as fits."""
    units: list[Span] = []
    for start, end in sentences(text, *within):
        units += [(start, end)] if end - start <= length else _runs_of_words(text, start, end, length)
    weights = weigh(text, units)
    first = last = weights.index(max(weights))
    while True:
        before = first > 0 and units[last][1] - units[first - 1][0] <= length
        after = last + 1 < len(units) and units[last + 1][1] - units[first][0] <= length
        if before and not (after and weights[last + 1] >= weights[first - 1]):
            first -= 1
        elif after:
            last += 1
        else:
            break
    start, end = units[first][0], units[last][1]
    if end - start < _WELL_FILLED * length:
        end = within[1] if start + length >= within[1] else max(end, text.rfind(" ", end, start + length + 1))
    if end - start < _WELL_FILLED * length and (space := text.find(" ", max(end - length, within[0]), start)) >= 0:
        start = space + 1
    return trimmed(text, start, end)


def trimmed(text: str, start: int, end: int) -> Span:
    part = text[start:end].rstrip()
    return start + len(part) - len(part.lstrip()), start + len(part)


def _runs_of_words(text: str, start: int, end: int, length: int) -> Iterator[Span]:
    """A sentence that is longer than `length`, in parts of about a third of that."""
    step = max(length // 3, 1)
    while end - start > step:
        cut = text.find(" ", start + step - 1, min(start + length, end)) + 1 or start + step
        yield start, cut
        start = cut
    if start < end:
        yield start, end
