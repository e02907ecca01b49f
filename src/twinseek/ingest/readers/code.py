"""Source code, split at its functions and classes."""

import re
from functools import cache
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, String

from ...documents import Document
from ..loading import decode
from .outline import Outline, lines_of

_LONGEST_LINE = 2000  # past this the code is minified or generated: it has no structure, and lexers crawl
_UNSTRUCTURED = {".css", ".scss", ".xml", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf"}
_MODIFIERS = r"(?:(?:[a-z]+|pub\(\w+\)) +){0,4}"
_CONTAINER = re.compile(
    _MODIFIERS + r"(?:class|struct|enum|interface|trait|impl(?:<[^>]*>)?(?: \S+ for)?|module|defmodule|namespace"
    r"|object|protocol|extension|record|message|service|type) +(?!class\b)([A-Za-z_]\w*)(?![\w]* +\*?\w+ *[(;=,])"
)
_FUNCTIONS = [
    re.compile(form)
    for form in (
        _MODIFIERS + r"(?:defp?|fn|fun|func|function\*?|sub) +(?:\([^)]*\) *|self\.)?([\w$][\w$-]*)",
        _MODIFIERS + r"(?:const|let|var) +([\w$]+)[^=]*= *(?:async +)?(?:function\b|(?:\(.*\).*|\w+ *)=>)",
        r"(?i)create +(?:or replace +)?(?:table|view|function|procedure) +(?:if not exists +)?([\w.]+)",
    )
]
_C_LIKE = re.compile(r"(?:[\w:<>\[\],.?]+[ *&]+){0,6}(?:\w+::)*(~?[A-Za-z_]\w*) *\(")
_STATEMENT = re.compile(r"\W*(?:if|else|for|foreach|while|do|switch|case|catch|return|new|throw|await|using|with)\b")
_CLOSER = re.compile(r"[)\]}{]|end\b|(?:public|private|protected):|#")


def read(data: bytes, path: str) -> Document:
    lines = lines_of(decode(data))
    outline = Outline(path, by_line=True)
    scopes: list[tuple[int, str, bool]] = []  # the indent and name of each open definition, and whether it holds more
    done = 0
    code = _bare_code(lines, PurePosixPath(path).suffix.lower())
    for number, line in enumerate(code):
        statement = line.strip()
        if not statement or _CLOSER.match(statement) or statement.startswith("@"):
            continue
        indent = len(line) - len(line.lstrip())
        if scopes and indent > scopes[-1][0] and not scopes[-1][2]:
            continue  # a function keeps its inner functions
        ended = bool(scopes) and scopes[-1][0] >= indent
        scopes = [scope for scope in scopes if scope[0] < indent]
        name, is_container = _defined(statement, code[number + 1 : number + 12])
        if name or ended:
            start = number
            while start > done and lines[start - 1].strip() and _leads(code[start - 1].strip()):
                start -= 1
            outline.write("".join(lines[done:start]))
            done = start
            if name:
                names = (name, f"{scopes[-1][1]}.{name}") if scopes else (name,)
                outline.term(indent, names, "")
                scopes.append((indent, name, is_container))
            else:
                outline.end_term(indent)
    outline.write("".join(lines[done:]))
    return outline.document()


@cache
def _lexer(suffix: str) -> Lexer | None:
    found = None if suffix in _UNSTRUCTURED else find_lexer_class_for_filename(f"a{suffix}")
    return found() if found else None


def _bare_code(lines: list[str], suffix: str) -> list[str]:
    """The lines without their comments and strings, so that nothing in those passes for a definition."""
    lexer = _lexer(suffix)
    if lexer is None or max(map(len, lines)) > _LONGEST_LINE:
        return []
    parts, quoting = [], False
    for _, kind, text in lexer.get_tokens_unprocessed("".join(lines)):
        quoting = kind in String or kind in Comment
        parts.append("\n#" * text.count("\n") if kind in String else "\n" * text.count("\n") if quoting else text)
    return "".join(parts).split("\n")[: len(lines)]


def _leads(statement: str) -> bool:
    """Whether a line belongs to the definition below it: a comment, a decorator, or a C function's type."""
    return not statement or bool(re.fullmatch(r"@.*|\[\w.*\]|template *<.*|(?:static|void|int|char)[\w *]*", statement))


def _defined(statement: str, below: list[str]) -> tuple[str | None, bool]:
    for form in _FUNCTIONS:
        if match := form.match(statement):
            return match[1], False
    if _STATEMENT.match(statement) or statement.startswith(("import ", "from ")):
        return None, False
    if match := _CONTAINER.match(statement):
        return match[1], True
    if match := _C_LIKE.match(statement):  # a definition if a brace follows the parameters
        rest = " ".join([statement[match.end() :], *below])
        if re.match(r"(?:[^(){};]|\([^(){};]*\))*\)(?:[^(){};=]|\([^(){};]*\))*\{", rest) and "=>" not in statement:
            return match[1], False
    return None, False
