"""A query as terms, with what the analyzer alone can tell: their roles, which are neighbours, phrases, identifiers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .analyzer import BESIDE, Analyzer, name_terms
from .words import (
    ACCENTED,
    BIGRAM,
    CAPITALS,
    CHARACTER,
    GRAM,
    NAME,
    PART,
    SQUASHED,
    WHOLE,
    WORD,
    Piece,
    Role,
    has_digit,
    units,
)

# How much a term of each role counts, beside a plain word.
BOOSTS = {
    WORD: 1.0,
    CHARACTER: 0.5,
    BIGRAM: 1.0,
    WHOLE: 0.5,
    SQUASHED: 1.0,
    PART: 0.5,
    ACCENTED: 0.3,
    CAPITALS: 1.0,
    GRAM: 0.25,
}
# A passage's tier is the sum of these. A higher tier comes first, whatever the scores.
AS_WRITTEN, RESPELT, NAMED, NAMED_EXACTLY, SPELT_OUT = 16, 8, 4, 2, 1

_QUOTED = re.compile(r'["“”„«»「」『』]([^"“”„«»「」『』]+)["“”„«»「」『』]')
_LONGEST_NAME = 200
_MOST_PAIRS, _MOST_PHRASES = 256, 8


class Term(NamedTuple):
    id: int
    text: str
    role: Role


class Unit(NamedTuple):
    """A word, an identifier, or a run of a script without spaces."""

    terms: tuple[Term, ...]
    squashed: str  # its folded letters and digits
    compound: bool


@dataclass(slots=True)
class Query:
    """A slot is an index into `terms`, which are distinct."""

    text: str
    units: list[Unit]
    terms: list[Term] = field(default_factory=list)
    slots: dict[int, int] = field(default_factory=dict)  # by a term's id
    boosts: list[float] = field(default_factory=list)
    tiers: dict[int, int] = field(default_factory=dict)  # by slot
    pairs: list[tuple[int, int, int]] = field(default_factory=list)  # two slots, and how far apart they stand
    required: tuple[int, ...] = ()  # the tokens of a wholly quoted query
    favoured: list[tuple[int, ...]] = field(default_factory=list)  # of other quotations
    spelt_out: tuple[int, ...] = ()  # of an identifier's words

    def add(self, term: Term, boost: float) -> int:
        slot = self.slots.setdefault(term.id, len(self.terms))
        if slot == len(self.terms):
            self.terms.append(term)
            self.boosts.append(boost)
        else:
            self.boosts[slot] += boost
        return slot


def parse_query(text: str, analyzer: Analyzer) -> Query:
    """Any text is a query. One with no letter or digit has no terms."""
    query = Query(text, [unit for raw in text.split() for unit in units_of(raw, analyzer)])
    if not query.units:
        return query
    _add_words(query, analyzer.stop_words)
    if not query.terms:
        _add_words(query, frozenset())
    _add_joined(query, analyzer)
    if len(text) <= _LONGEST_NAME:
        for id, tier in zip(name_terms(text), (NAMED, NAMED_EXACTLY), strict=True):
            query.tiers[query.add(Term(id, text.strip(), NAME), 0.0)] = tier
    if len(query.units) == 1:
        _add_identifier(query, analyzer)
    if quotations := _QUOTED.findall(text):
        if _QUOTED.fullmatch(text.strip()):
            query.required = _phrase(quotations[0], analyzer)
        else:
            query.favoured = [phrase for quoted in quotations[:_MOST_PHRASES] if (phrase := _phrase(quoted, analyzer))]
    return query


def units_of(raw: str, analyzer: Analyzer) -> tuple[Unit, ...]:
    """The units of a run of text without spaces."""
    return _cached_units(raw, analyzer) if len(raw) < _LONGEST_NAME else tuple(_units(raw, analyzer))


@lru_cache(maxsize=20_000)
def _cached_units(raw: str, analyzer: Analyzer) -> tuple[Unit, ...]:
    return tuple(_units(raw, analyzer))


def _units(raw: str, analyzer: Analyzer) -> Iterator[Unit]:
    for pieces in units(raw):
        if terms := tuple([Term(id, *piece) for piece in pieces if (id := analyzer.term(*piece)) is not None]):
            words = [term.text for term in terms if term.role <= CHARACTER]
            yield Unit(terms, "".join(words), terms[0].role is WHOLE or has_digit(words[0]))


def _add_words(query: Query, stop_words: frozenset[str]) -> None:
    before, distance = -1, 0
    for unit in query.units:
        for term in unit.terms:
            role = term.role
            distance += role is WORD or role is PART
            if (role is WORD or role is PART) and term.text in stop_words:
                continue
            slot = query.add(term, BOOSTS[role])
            if role is WORD or role is PART:
                if before >= 0 and before != slot and len(query.pairs) < _MOST_PAIRS:
                    query.pairs.append((before, slot, distance))
                before, distance = slot, 0


def _add_joined(query: Query, analyzer: Analyzer) -> None:
    """People type `max wal size` for max_wal_size, and `dcs 1100` for DCS1100."""
    words = [unit.squashed for unit in query.units]
    joined = {first + second for first, second in pairwise(words) if has_digit(second) or has_digit(first)}
    if 1 < len(words) <= 8:
        joined.add("".join(words))
    for text in sorted(joined):
        if not text.isdigit():
            term = _term((text, SQUASHED), analyzer)
            if term.id not in query.slots:
                query.add(term, BOOSTS[SQUASHED])


def _add_identifier(query: Query, analyzer: Analyzer) -> None:
    [unit] = query.units
    spelling = next((term for term in unit.terms if term.role in (WHOLE, CAPITALS)), None)
    if not (spelling or unit.compound or query.text.isupper()):
        return
    spelling = spelling or next(term for term in unit.terms if term.role <= CHARACTER)
    query.tiers[query.add(spelling, 0.0)] = AS_WRITTEN
    if len(unit.squashed) > 3:
        for term in unit.terms:
            respelt = term.role in (SQUASHED, WORD) and term.text == unit.squashed
            if term.id != spelling.id and (respelt or (term.role is WHOLE and "v" + term.text == spelling.text)):
                query.tiers[query.add(term, 0.0)] = RESPELT
                break
    if len(words := _phrase(query.text, analyzer)) > 1:
        query.spelt_out = words


def _term(piece: Piece, analyzer: Analyzer) -> Term:
    return Term(analyzer.term(*piece) or 0, *piece)


def _phrase(text: str, analyzer: Analyzer) -> tuple[int, ...]:
    return tuple([token for token in np.frombuffer(analyzer.tokens(text), np.int64).tolist() if not token & BESIDE])
