"""Splitting a run of text without spaces into pieces: words, identifiers whole and in parts, and bigrams."""

import re
import unicodedata
from enum import IntEnum
from itertools import pairwise

import regex


class Role(IntEnum):
    """What a piece is. Words and characters take a position in the text; the rest stand beside them."""

    WORD = 0
    CHARACTER = 1  # of a script written without spaces
    PAUSE = 2  # punctuation that a phrase does not cross; it has no text
    BIGRAM = 3
    WHOLE = 4  # an identifier as written, never stemmed: dcs-1100
    SQUASHED = 5  # the same without punctuation: dcs1100
    PART = 6  # of a word, cut at capitals and digits: fetch, ledger, row
    ACCENTED = 7  # a word before its accents were folded
    CAPITALS = 8  # a word in capitals: IT
    GRAM = 9  # four characters of a code
    NAME = 10  # a title, heading or term that a passage defines


# Reading a member from its class takes several times as long as reading a name.
WORD, CHARACTER, PAUSE, BIGRAM, WHOLE, SQUASHED, PART, ACCENTED, CAPITALS, GRAM, NAME = Role
Piece = tuple[str, Role]
Span = tuple[str, str, str]  # an unspaced run; or an identifier with and without its marks; or, all empty, a pause

LONGEST_IDENTIFIER = 256  # longer runs are data, not names: their words are enough
_GRAM_SIZE, _LONGEST_CODE = 4, 32

_UNSPACED_SCRIPTS = r"\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}"
_UNSPACED = rf"[[{_UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{Mn}}\p{{Mc}}\p{{Nl}}]&&[^\u0300-\u036f]]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"


def _unit_pattern(unspaced: str, word: str, letter: str) -> str:
    """An atomic group stands for `(?:…)*+`, in which `re` before Python 3.11.5 keeps what a failed round has read."""
    return rf"""(?P<unspaced>{unspaced})
    | (?P<compound>
        (?:(?<![-.])(?:--?|[.$@\#\\])(?={letter})|(?<!_)_{{1,3}})?
        (?P<body>{word}(?>(?:(?:->|[-_./:\\@&+]{{1,3}}){word})*))
        (?:\+\+?|\#|_{{1,3}})?
      )(?:'[sS]\b)?
    | [,.;:!?()\[\]{{}}|、。।،؟]"""


_RUN, _WORD = rf"(?=[\p{{L}}\p{{Nl}}]){_UNSPACED}++", rf"{_LETTER}[{_LETTER}\p{{M}}]*+"
UNIT = regex.compile(_unit_pattern(_RUN, _WORD, r"\p{L}"), regex.V1 | regex.X)
_ASCII_UNIT = re.compile(_unit_pattern("(?!)", "[A-Za-z0-9]++", "[A-Za-z]"), re.X)  # the same there, in half the time
# An identifier falls apart in this order, and each level is kept: net::ERR_FAILED holds ERR_FAILED.
_JOINTS = [re.compile(joint).split for joint in (r"->|[/:\\@&+]+", r"(?<!\d)\.+|\.+(?!\d)", r"-+", r"_+", r"\.+")]
_PUNCTUATION = regex.compile(r"[^\p{L}\p{N}\p{M}]+")
_ASCII_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_PARTS = r"{0}{{2,}}s(?!{1})|{0}+(?!{1})|{0}?{1}+|\d+"
_PART, _ASCII_PART = regex.compile(_PARTS.format(r"\p{Lu}", r"\p{Ll}")), re.compile(_PARTS.format("[A-Z]", "[a-z]"))
_ONE_PART = re.compile(r"[A-Z]?[a-z]*|[0-9]+").fullmatch
_CHARACTER = regex.compile(r"\X")
_HAS_DIGIT = re.compile(r"\d").search
_VERSION = re.compile(r"v\d+(?:\.\d+)+").fullmatch
_GROUPED_NUMBER = re.compile(r"(?<![\d,.])\d{1,3}(?:,\d{3})+(?!\d|,\d)")
_TIME_OF_DAY = re.compile(r"(?<=\d{4}-\d\d-\d\d)T(?=\d\d)")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u0640]")
# Unicode's stream-safe form allows 30 marks in a row. Sorting more, as normalising does, takes quadratic time.
_MANY_MARKS = regex.compile(r"[\p{M}\p{Grapheme_Extend}\p{DI}]{30}\K[\p{M}\p{Grapheme_Extend}\p{DI}]+")
_OTHER_DIGIT = regex.compile(r"[\d--0-9]", regex.V1)
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}])\p{Mn}+|(?<=\p{Cyrillic})\u0301")
_TYPOGRAPHY = str.maketrans(
    {"\u200b": " ", "™": " ", "’": "'", "ʼ": "'", "‐": "-", "‑": "-", "‒": "-", "–": "-", "−": "-"}
)
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ё": "е"})


def units(raw: str) -> list[list[Piece]]:
    """The pieces of each word, identifier, unspaced run or pause in the text. Nothing is stemmed yet."""
    return list(map(pieces_of, split(raw)))


def split(raw: str) -> list[Span]:
    if raw.isascii() and raw.isalnum():
        return [("", raw, raw)]
    text = _normalise(raw)
    return (_ASCII_UNIT if text.isascii() else UNIT).findall(text)


def pieces_of(span: Span) -> list[Piece]:
    run, compound, body = span
    return _compound(compound, body) if compound else _unspaced(run) if run else [("", PAUSE)]


def fold(text: str) -> str:
    """Fold case and accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def squash(text: str) -> str:
    """The folded letters and digits alone."""
    return _bare(fold(_normalise(text)))


def has_digit(text: str) -> bool:
    return not text.isalpha() and _HAS_DIGIT(text) is not None


def _bare(text: str) -> str:
    if text.isascii():
        return text.encode().translate(None, _ASCII_PUNCTUATION).decode()
    return _PUNCTUATION.sub("", text)


def _normalise(text: str) -> str:
    if not text.isascii():
        if len(text) > 30:
            text = _MANY_MARKS.sub("", text)
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY)))
        text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), text)
    if "," in text:
        text = _GROUPED_NUMBER.sub(lambda number: number[0].replace(",", ""), text)
    return _TIME_OF_DAY.sub("/", text) if "T" in text and "-" in text else text


def _unspaced(run: str) -> list[Piece]:
    characters = _CHARACTER.findall(run)
    pieces = [(characters[0], CHARACTER)]
    for first, second in pairwise(characters):
        pieces += ((first + second, BIGRAM), (second, CHARACTER))
    return pieces


def _compound(compound: str, body: str) -> list[Piece]:
    pieces: list[Piece] = []
    if len(compound) > LONGEST_IDENTIFIER:
        return [(fold(word), WORD) for word in _PUNCTUATION.split(body)]
    if compound != body:
        pieces.append((fold(compound), WHOLE))
    _descend(body, 0, pieces)
    if has_digit(body) and _GRAM_SIZE <= len(code := _bare(fold(body))) <= _LONGEST_CODE:
        pieces += [(code[start : start + _GRAM_SIZE], GRAM) for start in range(len(code) - _GRAM_SIZE + 1)]
    return pieces


def _descend(text: str, level: int, pieces: list[Piece]) -> None:
    if text.isalnum() or not (text.isascii() or _PUNCTUATION.search(text)):
        _word(text, pieces)
        return
    members = [text]
    while members == [text]:
        members = _JOINTS[level](text)
        level += 1
    whole = fold(text)
    squashed = _bare(whole)
    pieces.append((whole, WHOLE))
    if _VERSION(whole):
        pieces.append((whole[1:], WHOLE))
    elif len(squashed) > 5 or not squashed.isdigit():  # 1.5 is not 15
        pieces.append((squashed, SQUASHED))
    for member in filter(None, members):
        _descend(member, level, pieces)


def _word(word: str, pieces: list[Piece]) -> None:
    folded = fold(word)
    if not word.isascii() and folded != (accented := word.casefold()):
        pieces.append((accented, ACCENTED))
    if word.isalpha() and word.isupper() and len(word) > 1:
        pieces.append((word, CAPITALS))
    elif not _ONE_PART(word) and len(parts := (_ASCII_PART if word.isascii() else _PART).findall(word)) > 1:
        if word.isalpha():
            pieces.append((folded, WHOLE))
        shortest = 2 if word.isalpha() else 3  # the E of E4471 would join every code of its family
        pieces += [(fold(part), PART) for part in parts if len(part) >= shortest]
    pieces.append((folded, WORD))
