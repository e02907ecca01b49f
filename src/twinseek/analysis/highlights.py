"""Where a text matches given terms."""

import re
from collections.abc import Container, Iterator

from .analyzer import FLAG_BITS, Analyzer
from .query import units_of
from .words import UNIT, Role

_RUN = re.compile(r"\S+")


def matches(text: str, terms: Container[int], analyzer: Analyzer) -> Iterator[tuple[int, int]]:
    """The span of each word or identifier that has one of the terms. In unspaced scripts, of each character pair."""
    for run in _RUN.finditer(text):
        if any(token >> FLAG_BITS in terms for token in memoryview(analyzer.tokens(run[0])).cast("q")):
            if spans := list(_units_matching(text, run.span(), terms, analyzer)):
                yield from spans
            elif _roles(run[0], terms, analyzer) - {Role.CHARACTER}:  # only the whole run makes the term, as in 1,000
                yield run.span()


def _units_matching(
    text: str, span: tuple[int, int], terms: Container[int], analyzer: Analyzer
) -> Iterator[tuple[int, int]]:
    for found in UNIT.finditer(text, *span):
        start, end = found.span()
        width = 2 if found["unspaced"] and end - start > 1 else end - start
        for at in range(start, end - width + 1):
            roles = _roles(text[at : at + width], terms, analyzer)
            if roles and (width == 1 or roles - {Role.CHARACTER}):
                yield at, at + width


def _roles(raw: str, terms: Container[int], analyzer: Analyzer) -> set[Role]:
    return {term.role for unit in units_of(raw, analyzer) for term in unit.terms if term.id in terms}


def highlights(text: str, terms: Container[int], analyzer: Analyzer) -> list[tuple[int, int]]:
    """The spans of `matches`, with those that touch joined."""
    spans: list[tuple[int, int]] = []
    for start, end in matches(text, terms, analyzer):
        spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
    return spans
