"""The best part of a passage that is too long to keep whole."""

import re
from collections.abc import Callable, Iterator, Sequence

from ..analysis.analyzer import FLAG_BITS
from ..retrieval.search import Search

Span = tuple[int, int]

_BREAK = re.compile(r"""[.!?…।؟\n。！？](?:(?<=\n)\s*|(?<=[。！？])[」』”]?\s*|[)\]"'”’»]?\s+(?![a-z]))""")
_WELL_FILLED = 0.7  # below this share of its room, an excerpt goes on into the next sentence


class QueryTerms:
    """Finds a query's terms in any text."""

    def __init__(self, search: Search) -> None:
        self.analyzer = search.analyzer
        self._weights = dict(zip(search.words.ids.tolist(), search.words.weights.tolist(), strict=True))
        self._tokens = {term << FLAG_BITS | flags for term in self._weights for flags in range(1 << FLAG_BITS)}

    def held(self, text: str) -> set[int]:
        tokens = memoryview(self.analyzer.tokens(text)).cast("q")
        return {token >> FLAG_BITS for token in self._tokens.intersection(tokens)}

    def weigh(self, texts: Sequence[str]) -> list[float]:
        """The summed weights of the distinct terms that each text holds."""
        return [sum([self._weights[term] for term in self.held(text)]) for text in texts]


def sentences(text: str, start: int, end: int) -> list[Span]:
    """Sentences and lines, each with the white space after it, so that they cover the span."""
    cuts = [start, *[found.end() for found in _BREAK.finditer(text, start, end)]]
    return list(zip(cuts, cuts[1:] if cuts[-1] == end else [*cuts[1:], end], strict=False))


def best_part(text: str, within: Span, length: int, weigh: Callable[[Sequence[str]], Sequence[float]]) -> Span:
    """At most `length` characters: the weightiest sentence, and as much around it as fits."""
    units = [unit for span in sentences(text, *within) for unit in _at_most(length, text, *span)]
    weights = weigh([text[start:end] for start, end in units])
    first = last = max(range(len(units)), key=weights.__getitem__)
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


def _at_most(length: int, text: str, start: int, end: int) -> Iterator[Span]:
    """A sentence whole if it fits, and otherwise in short runs of words."""
    if end - start > length:
        step = max(length // 4, 1)
        while end - start > step:
            cut = text.find(" ", start + step - 1, min(start + length, end)) + 1 or start + step
            yield start, cut
            start = cut
    if start < end:
        yield start, end
