"""Source code, split at its functions and classes."""

import re
from pathlib import PurePosixPath

from ...documents import Document
from ..loading import decode
from .outline import Outline, lines_of

_LONGEST_LINE = 2000  # past this the code is minified or generated: it has no structure
_UNSTRUCTURED = {".css", ".scss", ".xml", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf"}
_STRINGS = "|".join(
    [rf"{quote * 3}(?s:\\.|.)*?(?:{quote * 3}|\Z)" for quote in "\"'"]
    + [rf"{quote}(?:[^{quote}\\\n]++|\\.)*+{quote}" for quote in "\"'"]
)
_BLOCK_COMMENT = r"/\*(?s:.)*?(?:\*/|\Z)"
_DIRECTIVE = r"^[ \t]*+#(?!\[)(?>(?:[^\n/\\]++|/(?!\*)|\\\n?)*)"  # of C; `*+` fails here before Python 3.11.5
# A lexer for each language would be exact, but would take a tenth as long as embedding the file.
_QUOTED = {
    suffix: re.compile(f"({comment})|{_STRINGS}{more}", re.MULTILINE)
    for suffixes, comment, more in (
        ("py pyi rb pl pm r jl ex exs sh bash zsh ps1 tf cmake graphql", r"(?<!\S)#.*", ""),
        ("sql lua hs", rf"--.*|{_BLOCK_COMMENT}", ""),
        ("", rf"//.*|{_BLOCK_COMMENT}|{_DIRECTIVE}", r"|`(?:[^`\\]++|\\(?s:.))*+`"),
    )
    for suffix in suffixes.split(" ")
}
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


def _bare_code(lines: list[str], suffix: str) -> list[str]:
    """The lines without their comments and strings, so that nothing in those passes for a definition."""
    if suffix in _UNSTRUCTURED or max(map(len, lines)) > _LONGEST_LINE:
        return []
    quoted = _QUOTED.get(suffix[1:], _QUOTED[""])  # most languages write comments as C does
    code = quoted.sub(lambda found: ("\n" if found[1] else "\n#") * found[0].count("\n"), "".join(lines))
    return code.split("\n")[: len(lines)]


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
