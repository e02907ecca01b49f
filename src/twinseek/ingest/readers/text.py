"""reStructuredText and plain text, which mark headings and definitions alike.

Lines are scanned and kept as written. Docutils would drop the body of each directive that it does not know.
"""

import re
from pathlib import PurePosixPath

from ...documents import Document
from ..loading import decode
from .names import defined_names
from .outline import Outline, lines_of

_RULE = re.compile(r"""([=\-~^"'`#*+_:.])\1{2,}\n""")
_DIRECTIVE = re.compile(r"\.\. +([\w:-]+):: *(.*)")
_DEFINING = re.compile(
    r"(?:\w+:)?(?:auto)?(?:\w*function|\w*method|class|data|attribute|property|exception|decorator|type|macro|member"
    r"|var|struct|enum|union|(?:cmd)?option|envvar|confval|setting|describe|object|opcode|\w*command)|(?!py:)\w+:\w+"
)
_NAVIGATION = ("toctree", "contents", "index")
_LITERAL = ("code", "code-block", "sourcecode", "doctest", "parsed-literal", "math", "raw", "productionlist")
_LABEL = re.compile(r"\.\. _[^:]+:\n")
_NOT_A_TERM = re.compile(r"[-*+•] |\d+[.)] |#|\.\.|:[^`]+: |\||>>>|.*[.,;:]$")
_MARKUP = re.compile(r":[\w:-]+:(?=`)|`+[~!]?|\*\*|\\(?=\W)")


def read(data: bytes, path: str) -> Document:
    lines = lines_of(decode(data))
    outline = Outline(path, by_line=True)
    styles: list[str] = []
    owners: list[tuple[int, str]] = []  # the indent and name of each enclosing definition
    marked_up = bool({".rst", ".rest"} & set(PurePosixPath(path.lower()).suffixes))
    module, number = "", 0
    while number < len(lines):
        line, end = lines[number], number + 1
        stripped, indent = line.strip(), _indent(line)
        if not stripped:
            outline.write(line)
            number = end
            continue
        if heading := _heading(lines, number):
            title, style, end = heading
            styles += [] if style in styles else [style]
            outline.heading(
                styles.index(style), _MARKUP.sub("", title), shown=f"{title}\n".ljust(len(title) + end - number, "\n")
            )
            owners.clear()
            number = end
            continue
        directive = _DIRECTIVE.fullmatch(stripped)
        kind, argument = directive.groups() if directive else ("", "")
        defining = bool(_DEFINING.fullmatch(kind) and argument)
        if owners and owners[-1][0] >= indent:
            owners = [owner for owner in owners if owner[0] < indent]
            if not defining:
                outline.end_term(indent)
        if defining:
            while end < len(lines) and lines[end].strip() and _indent(lines[end]) == line.index(argument, indent + 3):
                end += 1  # more signatures of the same definition
            prefix = owners[-1][1] if owners else module
            names = _names(kind, [argument, *lines[number + 1 : end]], prefix)
            outline.term(indent, names, "".join(lines[number:end]))
            owners.append((indent, names[-1] if names and kind.endswith(("class", "exception")) else prefix))
        elif kind in _NAVIGATION or _LABEL.fullmatch(line):
            end = _block_end(lines, number) if kind else end
            outline.write("\n" * (end - number))
        elif not owners and _is_term(lines, number, marked_up):
            outline.term(indent, defined_names(_MARKUP.sub("", stripped)), line)
            owners.append((indent, module))
        else:
            if kind in _LITERAL or (not kind and stripped.endswith("::")):
                end = _block_end(lines, number)
            elif kind.endswith("module"):
                module = "" if argument == "None" else argument
            outline.write("".join(lines[number:end]))
        number = end
    return outline.document()


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs())


def _heading(lines: list[str], number: int) -> tuple[str, str, int] | None:
    """The title, style and end of an underlined heading that starts on this line."""
    if number and lines[number - 1].strip() and not _RULE.fullmatch(lines[number - 1]):
        return None
    over = bool(_RULE.fullmatch(lines[number]))
    title, under, *_ = [*lines[number + over : number + over + 2], "", ""]
    if not _RULE.fullmatch(under) or _RULE.fullmatch(title) or not title.strip() or under.startswith("```"):
        return None
    if not over and (title[0].isspace() or 2 * len(under) < len(title)):
        return None
    return title.strip(), under[0] * (1 + over), number + over + 2


def _block_end(lines: list[str], number: int) -> int:
    indent, end = _indent(lines[number]), number + 1
    while end < len(lines) and (lines[end] == "\n" or _indent(lines[end]) > indent):
        end += 1
    return end


def _is_term(lines: list[str], number: int, marked_up: bool) -> bool:
    """A short line after an empty one and right above an indented one."""
    line, below = lines[number], lines[number + 1] if number + 1 < len(lines) else "\n"
    if (number and lines[number - 1] != "\n") or below == "\n" or _indent(below) <= _indent(line):
        return False
    term = line.strip()
    return len(term.split()) <= (8 if marked_up else 4) and not _NOT_A_TERM.match(re.sub(r"(?<!:):$", "", term))


def _names(kind: str, signatures: list[str], prefix: str) -> tuple[str, ...]:
    """The names as written, and in full: `open(path)` in the module `os` is `os.open`."""
    names = [name for signature in signatures for name in defined_names(signature.replace("\\", ""))]
    if kind.startswith(("c:", "cpp:")):  # the type comes first
        return tuple(dict.fromkeys(re.findall(r"\w+", name)[-1] for name in names if re.search(r"\w", name)))
    if prefix and not kind.endswith(("option", "envvar", "describe", "opcode", "command")):
        outer, _, inner = prefix.rpartition(".")
        scopes = [outer if name.startswith(f"{inner}.") else prefix for name in names]
        names += [f"{scope}.{name}" for scope, name in zip(scopes, names, strict=True) if scope]
    return tuple(dict.fromkeys(names))
