"""Correcting a word or identifier that occurs nowhere to one that is a single slip away (Damerau, 1964)."""

from functools import lru_cache
from string import ascii_lowercase

import numpy as np

from ..analysis.analyzer import Analyzer, hash_terms
from ..analysis.highlights import matches
from ..analysis.query import Query, Unit, units_of
from ..analysis.words import SQUASHED, UNIT, WORD, fold
from ..filters import Filter
from ..stores.protocol import Keywords, Snapshot, Statistics

_SHORTEST, _LONGEST = 5, 48  # a shorter word is one slip away from too many others
_MOST_WORDS, _MOST_TRIES = 3, 3


def corrections(
    query: Query, statistics: Statistics, snapshot: Snapshot, analyzer: Analyzer, where: Filter | None
) -> dict[str, str]:
    """Each misspelt word as typed, with the word as it stands in a passage that passes the filter."""
    found: dict[str, str] = {}
    if query.required:
        return found
    unknown = [(unit, id) for unit in query.units if (id := _unknown_term(unit, query, statistics))]
    for unit, id in unknown[:_MOST_WORDS]:
        slips = _slips(unit.squashed, analyzer, len(query.units) == 1)
        if right := _commonest(slips, snapshot, analyzer, where):
            for start, end in matches(query.text, {id}, analyzer):
                found[query.text[start:end]] = right
    return found


def corrected(text: str, found: dict[str, str]) -> str:
    return UNIT.sub(lambda word: found.get(word[0], word[0]), text)


def _unknown_term(unit: Unit, query: Query, statistics: Statistics) -> int | None:
    """The term of a unit that may be corrected. One with a digit never is: that would be another product or code."""
    if _SHORTEST <= len(unit.squashed) <= _LONGEST:
        for term in unit.terms:
            if term.text == unit.squashed and term.role in (WORD, SQUASHED):
                slot = query.slots.get(term.id)
                return (
                    term.id if slot is not None and not statistics.frequencies[slot] and term.text.isalpha() else None
                )
    return None


@lru_cache(maxsize=1024)
def _slips(word: str, analyzer: Analyzer, alone: bool) -> np.ndarray:
    """The terms one slip away. First letters are seldom mistyped, so among other words they are trusted."""
    letters = ascii_lowercase if word.isascii() else _alphabet(max(word))
    cuts = [(word[:at], word[at:]) for at in range(0 if alone else 1, len(word) + 1)]
    words = [head + letter + tail for head, rest in cuts for tail in {rest, rest[1:]} for letter in letters]
    words += [head + rest[1:] for head, rest in cuts]
    words += [head + rest[1::-1] + rest[2:] for head, rest in cuts]
    return np.sort(hash_terms(set(map(analyzer.stem, words))))


def _alphabet(letter: str) -> str:
    block = map(chr, range(ord(letter) & ~0x7F, (ord(letter) | 0x7F) + 1))
    return "".join(other for other in block if other.isalpha() and fold(other) == other)


def _commonest(terms: np.ndarray, snapshot: Snapshot, analyzer: Analyzer, where: Filter | None) -> str | None:
    statistics = snapshot.statistics(terms)
    known = statistics.frequencies.nonzero()[0]
    for at in known[np.argsort(-statistics.frequencies[known], kind="stable")[:_MOST_TRIES]]:
        rows, _ = snapshot.top(Keywords(terms[[at]], np.ones(1), np.zeros(1), statistics.mean_length), None, 1, where)
        for stored in snapshot.passages(rows):
            text, id = stored.passage().content, int(terms[at])
            for start, end in matches(text, {id}, analyzer):
                unit, term = next((u, t) for u in units_of(text[start:end], analyzer) for t in u.terms if t.id == id)
                whole = term.text == unit.squashed
                return text[start:end] if whole and unit.compound else term.text
    return None
