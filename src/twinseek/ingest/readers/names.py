"""What a heading, a term or a key cell defines."""

import re

_LONGEST = 100
_NUMBERING = re.compile(r"(?:(?:Chapter|Appendix|Section|Part)\s+\w{1,4}|\d{1,3}|[A-Z](?=\.\d))(?:\.\d+)*\.\s+")
_LOOSE_NUMBERING = re.compile(r"\d{1,2}(?:\.\d{1,2})*\)?\s+(?=\w)")
_OPTION = re.compile(r"(?<![^\s,|/\[])--?[A-Za-z\d?][\w-]*")
_WORD = r"[$%@\\]?\w(?:[\w./-]|::)*"
_CALL = re.compile(rf"(?:[\w.:<>\[\]]+[\s*&]+){{0,5}}@?({_WORD})\(")
_POINTER = re.compile(r"^[\w *]+\(\*(\w+)\) ?\(")  # int (*callback)(void)
_LEADING = re.compile(rf"({_WORD})(?:\s*[(\[<{{=]|:\s|\s+(?:[—–→]|-+>?)\s)")
_LIST = re.compile(rf"{_WORD}(?:\s*[,|]\s*{_WORD})+")
_KIND = re.compile(
    r"(?i)(?:async|class|classmethod|const|def|enum|event|exception|function|interface|macro|method|property|static"
    r"|struct|type):? +(?=\S+(?:\(|$))"
)
_WITH_OPERANDS = re.compile(r"(?=\S*(?:_|\w\.\w|::|[a-z][A-Z]|\\))" + rf"({_WORD}) \S+(?: *[(\[].*)?")


def unnumbered(heading: str) -> str:
    """`20.5.2. Checkpoints` is `Checkpoints`."""
    heading = " ".join(heading.split())
    numbering = _NUMBERING.match(heading)
    return heading[numbering.end() :] if numbering else heading


def defined_names(term: str, *, heading: bool = False) -> tuple[str, ...]:
    """The names in a term, without numbering, types and arguments. A heading is also a name as it stands."""
    term = unnumbered(term[:1000]).rstrip(":")
    names = _bare(term)
    if not (names or heading) and (match := _WITH_OPERANDS.fullmatch(term)):  # work_mem integer
        names = [match[1]]
    if heading or not names:
        numbering = _LOOSE_NUMBERING.match(term)
        names = [term, term[numbering.end() :] if numbering else "", *names]
    elif not heading and " " in term and not re.search(r"[(\[<{=,]|^-", term):
        names = [term, *names]
    return tuple(dict.fromkeys(name for name in names if 0 < len(name) <= _LONGEST))


def _bare(term: str) -> list[str]:
    if kind := _KIND.match(term):  # exception os.error
        return _bare(term[kind.end() :]) or [term[kind.end() :]]
    if _OPTION.match(term):  # -O, --no-owner
        return _OPTION.findall(term)
    if (
        match := _POINTER.search(term) or _CALL.match(term) or _LEADING.match(term)
    ):  # int open(path); size (integer); os — Interfaces
        return [match[1]]
    if _LIST.fullmatch(term):
        return re.findall(_WORD, term)
    return []
