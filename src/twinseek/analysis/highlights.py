"""Where a text matches given terms."""

import re
from collections.abc import Container, Iterator

from .analyzer import Analyzer
from .query import units_of
from .words import UNIT, Role

_RUN = re.compile(r"\S+")


def matches(text: str, terms: Container[int], analyzer: Analyzer) -> Iterator[tuple[int, int]]:
    """The span of each word or identifier that has one of the terms. In unspaced scripts, of each character pair."""
    for run in _RUN.finditer(text):
        if not any(term.id in terms for unit in units_of(run[0], analyzer) for term in unit.terms):
            continue
        for found in UNIT.finditer(text, *run.span()):
            start, end = found.span()
            width = 2 if found["unspaced"] and end - start > 1 else end - start
            for at in range(start, end - width + 1):
                held = (term for unit in units_of(text[at : at + width], analyzer) for term in unit.terms)
                if any(term.id in terms and (term.role is not Role.CHARACTER or width == 1) for term in held):
                    yield at, at + width


def highlights(text: str, terms: Container[int], analyzer: Analyzer) -> list[tuple[int, int]]:
    """The spans of `matches`, with those that touch joined."""
    spans: list[tuple[int, int]] = []
    for start, end in matches(text, terms, analyzer):
        spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
    return spans
