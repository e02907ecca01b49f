"""Finding a query's terms in a text, without analysing all of its words."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from os.path import commonprefix

from ..analysis.analyzer import FLAG_BITS
from ..analysis.words import Role
from ..retrieval.search import Search

Span = tuple[int, int]

# Lower case, with one kind of white space. Encoding has turned each character beyond ASCII into a question mark.
_PLAIN = bytes(32 if chr(byte).isspace() else byte for byte in bytes(range(256)).lower())


class QueryTerms:
    """Only words that hold the start of a term, or a character beyond ASCII, go through the analyzer."""

    def __init__(self, search: Search) -> None:
        self.language, self.stop_words = search.snapshot.settings["language"], search.analyzer.stop_words
        self._analyzer, self._weights, self._clues = search.analyzer, {}, {b"?"}
        for term, weight in zip(search.words.query.terms, search.words.weights.tolist(), strict=True):
            if weight and term.role is not Role.GRAM:
                self._weights[term.id] = weight
                root = commonprefix([term.text, search.analyzer.stem(term.text)]) or term.text  # noqa: RUF071
                if root.isascii():
                    self._clues.add(root[: max(len(root) - 1, 4)].lower().encode())

    def held(self, text: str) -> set[int]:
        return {term for _, term in self._occurrences(text, 0, len(text))}

    def weigh(self, text: str, spans: Sequence[Span]) -> list[float]:
        """The summed weights of the distinct terms in each span. The spans follow one another."""
        starts, held = [start for start, _ in spans], defaultdict(set)
        for at, term in self._occurrences(text, starts[0], spans[-1][1], starts):
            held[bisect_right(starts, at) - 1].add(term)
        weights = [0.0] * len(spans)
        for span, terms in held.items():
            weights[span] = sum([self._weights[term] for term in sorted(terms)])
        return weights

    def _occurrences(self, text: str, start: int, end: int, cuts: Sequence[int] = ()) -> Iterator[tuple[int, int]]:
        """Each term, with where its word starts. A word also ends at a cut, as some scripts have no spaces."""
        plain = text[start:end].encode("ascii", "replace").translate(_PLAIN) + b" "
        words: dict[int, int] = {}
        for clue in self._clues:
            last = 0
            while (at := plain.find(clue, last)) >= 0:
                words[plain.rfind(32, 0, at) + 1] = last = plain.find(32, at)
        tokens, weights = self._analyzer.tokens, self._weights
        for first, last in words.items():
            first, last = first + start, last + start
            for cut in [*cuts[bisect_right(cuts, first) : bisect_right(cuts, last - 1)], last]:
                for token in memoryview(tokens(text[first:cut])).cast("q"):
                    if token >> FLAG_BITS in weights:
                        yield first, token >> FLAG_BITS
                first = cut
