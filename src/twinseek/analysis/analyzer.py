"""The analyzer: text to tokens.

A term is a 61-bit hash of a stemmed piece. A token is `term << FLAG_BITS | flags`. The tokens of a passage are those of
its text, then HEADING, then those of its heading and names.
"""

import re
import struct
from array import array
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import Stemmer
from xxhash import xxh3_64_intdigest

from ..errors import InvalidInput
from ..passages import Passage
from .stopwords import STOP_WORDS
from .words import (
    ACCENTED,
    CAPITALS,
    CHARACTER,
    GRAM,
    PAUSE,
    WHOLE,
    Role,
    Span,
    fold,
    has_digit,
    pieces_of,
    split,
    squash,
)

ANALYZER_VERSION = 1

FLAG_BITS = 2
BESIDE = 1  # the token takes no position and does not count in the length
PAUSE_AFTER = 2
HEADING = BESIDE  # term 0

_CACHED_WORDS = 200_000
_LONGEST_CACHED = 100
_PLAIN_WORD = re.compile(r"""[(\[{<"'`*]*([A-Za-z][a-z]*)["'`*>]*([,.;:!?)\]}]*)["'`*>,.;:!?)\]}]*""").fullmatch
_PAUSE = ("", "", "")
_pack = struct.Struct("q").pack
_LANGUAGE = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*").fullmatch
_MARKS = {WHOLE: "=", ACCENTED: "=", CAPITALS: "^", GRAM: "#"}  # these are never stemmed


def language_code(language: str) -> str:
    """The ISO 639 code of a language tag: `pt` for `pt-BR`."""
    if not (isinstance(language, str) and (tag := _LANGUAGE(language.lower()))):
        raise InvalidInput(f"{language!r:.60} is not an ISO 639 language code; use one such as 'en' or 'de'")
    return tag[1]


def hash_term(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) >> 3


def hash_terms(texts: Iterable[str]) -> np.ndarray:
    """`hash_term` of many."""
    return (np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64) >> 3).view(np.int64)


def phrase_terms(tokens: tuple[int, ...]) -> np.ndarray:
    """The distinct terms of a phrase, ascending."""
    return np.unique(np.array(tokens, np.int64) >> FLAG_BITS)


def name_terms(name: str) -> tuple[int, int]:
    """The terms under which a passage that defines `name` is found: in any spelling, and letter for letter."""
    return hash_term("@" + squash(name)), hash_term("@=" + " ".join(name.split()))


class Analyzer:
    """Turns the text of one language into tokens. Get one from `analyzer_for`."""

    def __init__(self, language: str) -> None:
        self.stop_words = frozenset(fold(STOP_WORDS.get(language, "")).split())
        self.stem: Callable[[str], str] = str
        with suppress(KeyError):  # a language without a stemmer
            self.stem = Stemmer.Stemmer({"nb": "no", "nn": "no"}.get(language, language), 0).stemWord
        self._words = _Cache(partial(self._word_tokens, self._unit_tokens))

    def tokens(self, text: str) -> bytes:
        """The tokens of a text, as packed int64."""
        return b"".join(map(self._words.__getitem__, text.split()))

    def reader(self) -> Callable[[str], bytes]:
        """`tokens` for words that each come once. It remembers their identifiers, which recur in other punctuation."""
        word_tokens = partial(self._word_tokens, _Cache(self._unit_tokens).__getitem__)
        return lambda text: b"".join(map(word_tokens, text.split()))

    def passage_tokens(self, passage: Passage) -> bytes:
        return self.tokens(passage.text) + self.heading_tokens(passage)

    def heading_tokens(self, passage: Passage) -> bytes:
        if not (passage.heading or passage.names):
            return b""
        names = [term << FLAG_BITS | BESIDE for name in passage.names for term in name_terms(name)]
        return array("q", [HEADING, *names]).tobytes() + self.tokens(passage.heading)

    def term(self, text: str, role: Role) -> int | None:
        """The term of a piece, or None if the piece is not indexed."""
        if role is PAUSE or (role is CAPITALS and text.lower() not in self.stop_words):
            return None
        if role in _MARKS:
            return hash_term(_MARKS[role] + text)
        return hash_term(self.stem(text) if len(text) < _LONGEST_CACHED and not has_digit(text) else text)

    def _unit_tokens(self, span: Span) -> bytes:
        tokens = array("q")
        for text, role in pieces_of(span):
            if (term := self.term(text, role)) is not None:
                tokens.append(term << FLAG_BITS | (0 if role <= CHARACTER else BESIDE))
        return tokens.tobytes()

    def _word_tokens(self, unit_tokens: Callable[[Span], bytes], raw: str) -> bytes:
        if len(raw) >= _LONGEST_CACHED:
            unit_tokens = self._unit_tokens
        elif plain := _PLAIN_WORD(raw):  # most words; the same result, sooner
            token = hash_term(self.stem(plain[1].lower())) << FLAG_BITS
            return _pack(token | PAUSE_AFTER if plain[2] else token)
        tokens, paused = array("q"), True
        for span in split(raw):
            if span != _PAUSE:
                tokens.frombytes(unit_tokens(span))
                paused = False
            elif not paused:
                last_word, paused = -1, True
                while tokens[last_word] & BESIDE:
                    last_word -= 1
                tokens[last_word] |= PAUSE_AFTER
        return tokens.tobytes()


@cache
def analyzer_for(language: str) -> Analyzer:
    return Analyzer(language)


class _Cache(dict[Any, bytes]):
    """Each distinct word is analysed once, which leaves a dict look-up for each word of a text."""

    def __init__(self, analyze: Callable[[Any], bytes]) -> None:
        self._analyze = analyze

    def __missing__(self, word: Any) -> bytes:
        tokens = self._analyze(word)
        if len(word) < _LONGEST_CACHED:
            if len(self) >= _CACHED_WORDS:
                self.clear()
            self[word] = tokens
        return tokens
