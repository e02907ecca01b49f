"""What a heading, a term or a key cell defines."""

import re

_LONGEST = 100
_NUMBERING = re.compile(r"(?:(?:Chapter|Appendix|Section|Part)\s+\w{1,4}|\d{1,3}|[A-Z](?=\.\d))(?:\.\d+)*\.\s+")
_LOOSE_NUMBERING = re.compile(r"\d{1,2}(?:\.\d{1,2})*\)?\s+(?=\w)")
_OPTION = re.compile(r"(?<![^\s,|/\[])--?[A-Za-z\d?][\w-]*")
_WORD = r"[$%@\\]?\w(?:[\w./-]|::)*"
_CALL = re.compile(rf"(?:[\w.:<>\[\]]+[\s*&]+){{0,5}}@?({_WORD})\(")
_LEADING = re.compile(rf"({_WORD})(?:\s*[(\[<{{=]|:\s|\s+(?:[—–→]|-+>?)\s)")
_LIST = re.compile(rf"{_WORD}(?:\s*[,|]\s*{_WORD})+")
_IDENTIFIER = re.compile(rf"(?=\S*(?:_|\w\.\w|::|[a-z][A-Z]|\\)){_WORD}")


def unnumbered(heading: str) -> str:
    """`20.5.2. Checkpoints` is `Checkpoints`."""
    heading = " ".join(heading.split())
    numbering = _NUMBERING.match(heading)
    return heading[numbering.end() :] if numbering else heading


def defined_names(term: str, *, heading: bool = False) -> tuple[str, ...]:
    """The names in a term, without numbering, types and arguments. A heading is also a name as it stands."""
    term = unnumbered(term[:1000]).rstrip(":")
    names = _bare(term)
    if heading or not names:
        numbering = _LOOSE_NUMBERING.match(term)
        names = [term, term[numbering.end() :] if numbering else "", *names]
    elif not heading and " " in term and not re.search(r"[(\[<{=,]|^-", term):
        names = [term, *names]
    return tuple(dict.fromkeys(name for name in names if 0 < len(name) <= _LONGEST))


def _bare(term: str) -> list[str]:
    if _OPTION.match(term):  # -O, --no-owner
        return _OPTION.findall(term)
    if match := _CALL.match(term) or _LEADING.match(term):  # int open(path); size (integer); os — Interfaces
        return [match[1]]
    if _LIST.fullmatch(term):
        return re.findall(_WORD, term)
    words = re.split(r"\s*[(\[]", term)[0].split()
    if len(words) > 1 and len(words) < 4 and (found := [word for word in words if _IDENTIFIER.fullmatch(word)]):
        return found[:1] if found[0] in (words[0], words[-1]) and len(words) == 2 else []  # exception os.error
    return []
