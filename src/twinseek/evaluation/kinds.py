"""Kinds of query: an identifier, natural language, or a mix."""

import regex

from ..analysis.words import UNIT

IDENTIFIER, MIXED, NATURAL = KINDS = ("identifier", "mixed", "natural language")

# A digit beside a letter, a long or dotted number, code punctuation, camelCase, or capitals with a hyphen.
_CODE = regex.compile(
    r"\p{L}\W?\d|\d\p{L}|\d{5}|\d\W\d+\W\d|\d{3}-\d{3}|_|::|->|^[-.$@#\\]|[+#]$|\w\w\.\w\w|\p{Ll}\p{Lu}|\p{Lu}-\p{Lu}{2}"
).search
_ORDINAL = regex.compile(r"\d+(?:st|nd|rd|th|s)").fullmatch


def identifiers(text: str) -> list[str]:
    """The codes and names from programs in a text. Plain numbers and hyphenated words are not among them."""
    return [word for unit in UNIT.finditer(text) if (word := unit["compound"]) and _CODE(word) and not _ORDINAL(word)]


def kind_of(query: str) -> str:
    words = query.split()
    coded = sum(bool(identifiers(word)) for word in words)
    if len(words) == 1 and (query.isupper() or any(map(str.isdigit, query))):
        return IDENTIFIER
    return NATURAL if not coded else IDENTIFIER if coded == len(words) else MIXED
