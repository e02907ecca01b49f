"""reStructuredText, AsciiDoc and plain text, which mark headings and definitions much alike.

Lines are scanned and kept as written. Docutils would drop the body of each directive that it does not know.
"""

import re
from pathlib import PurePosixPath

from ...documents import Document
from ..loading import decode
from .drawn_tables import drawn_table
from .names import defined_names
from .outline import Outline, lines_of

_RULE = re.compile(r"""([=\-~^"'`#*+_:.])\1{2,}\n""")
_MARKED_HEADINGS = {  # the first group tells the level by its length, or by its place in _LEVELS
    ".org": re.compile(r"(\*+) +(.+)\n"),
    ".pod": re.compile(r"=(head\d|item) +(?![*\d])(.+)\n"),
    ".tex": re.compile(r"\\(chapter|(?:sub)*section)\*?\{(.+?)\}(?:\\label.*)?\n"),
}
_MARKED_HEADING = re.compile(r"(={1,6}|#{1,6}) +(\S.*?)(?: \1)?\n")
_LEVELS = ["chapter", "section", "subsection", "subsubsection", "head1", "head2", "head3", "head4", "item"]
_DIRECTIVE = re.compile(r"\.\. +([\w:-]+):: *(.*)")
_DEFINING = re.compile(
    r"(?:\w+:)?(?:auto)?(?:\w*function|\w*method|class|data|attribute|property|exception|decorator|type|macro|member"
    r"|var|struct|enum|union|(?:cmd)?option|envvar|confval|setting|describe|object|opcode|\w*command)|(?!py:)\w+:\w+"
)
_NAVIGATION = ("toctree", "contents", "index")
_LITERAL = ("code", "code-block", "sourcecode", "doctest", "parsed-literal", "math", "raw", "productionlist")
_LABEL = re.compile(r"\.\. _[^:]+:\n")
_ASCIIDOC_TERM = re.compile(r"(?!\.\. )\S.{0,120}(?:::|;;)")
_NOT_A_TERM = re.compile(r"[-*+•] |\d+[.)] |#|\.\.|:[^`]+: |\||>>>|.*[.,;:]$")
_MARKUP = re.compile(r":[\w:-]+:(?=`)|`+[~!]?|\*\*|\\(?=\W)")


def read(data: bytes, path: str) -> Document:
    return _Scanner(lines_of(decode(data)), path).document()


class _Scanner:
    """Each step writes what starts on a line and gives the next line's number, or None if it does not apply."""

    def __init__(self, lines: list[str], path: str) -> None:
        name = PurePosixPath(path.lower())
        self._lines, self._outline = lines, Outline(path, by_line=True)
        self._is_rst = bool({".rst", ".rest"} & set(name.suffixes))
        self._marked = _MARKED_HEADINGS.get(name.suffix)
        self._styles: list[str] = []  # of underlining, from the highest level
        self._owners: list[tuple[int, str]] = []  # the indent and name of each enclosing definition
        self._module = ""

    def document(self) -> Document:
        number = 0
        while number < len(self._lines):
            if self._lines[number] == "\n":
                number = self._write(number, number + 1)
            else:
                number = self._heading(number) or self._continuation(number) or self._block(number)
        return self._outline.document()

    def _write(self, start: int, end: int) -> int:
        self._outline.write("".join(self._lines[start:end]))
        return end

    def _line(self, number: int) -> str:
        return self._lines[number] if 0 <= number < len(self._lines) else "\n"

    def _starts_block(self, number: int) -> bool:
        above = self._line(number - 1)
        return above == "\n" or above.startswith(("[[", ".. _")) or bool(_RULE.fullmatch(above))

    def _heading(self, number: int) -> int | None:
        if not (found := self._marked_heading(number) or self._underlined_heading(number)):
            return None
        title, level, end = found
        self._outline.heading(level, _MARKUP.sub("", title), shown=title + "\n" * (end - number))
        self._owners.clear()
        return end

    def _marked_heading(self, number: int) -> tuple[str, int, int] | None:
        """In plain text such a line could be a comment, so there it must stand alone."""
        alone = not self._is_rst and self._line(number - 1) == self._line(number + 1) == "\n"
        form = self._marked or (_MARKED_HEADING if alone else None)
        if not (form and (found := form.fullmatch(self._lines[number][:1000]))):
            return None
        return found[2], _LEVELS.index(found[1]) if found[1] in _LEVELS else len(found[1]) - 1, number + 1

    def _underlined_heading(self, number: int) -> tuple[str, int, int] | None:
        if not self._starts_block(number):
            return None
        over = bool(_RULE.fullmatch(self._lines[number]))
        title, under = self._line(number + over), self._line(number + over + 1)
        if not _RULE.fullmatch(under) or _RULE.fullmatch(title) or title == "\n" or under.startswith("```"):
            return None
        if over and under[0] != self._lines[number][0]:
            return None
        if 2 * len(under) < len(title.lstrip()) or (not over and title[0].isspace()):
            return None
        if (style := under[0] * (1 + over)) not in self._styles:
            self._styles.append(style)
        return title.strip(), self._styles.index(style), number + over + 2

    def _continuation(self, number: int) -> int | None:
        """AsciiDoc joins a paragraph to the definition above it with a `+`."""
        if not self._owners or self._lines[number] != "+\n":
            return None
        end = number + 1
        while self._line(end) != "\n":
            end += 1
        return self._write(number, end)

    def _block(self, number: int) -> int:
        line = self._lines[number]
        indent, directive = _indent(line), _DIRECTIVE.fullmatch(line.strip())
        kind, argument = directive.groups() if directive else ("", "")
        ends_definition = bool(self._owners) and self._owners[-1][0] >= indent
        self._owners = [owner for owner in self._owners if owner[0] < indent]
        if argument and _DEFINING.fullmatch(kind):
            return self._definition(number, kind, argument)
        if ends_definition:
            self._outline.end_term(indent)
        if kind in _NAVIGATION or _LABEL.fullmatch(line):
            end = self._block_end(number) if kind else number + 1
            self._outline.write("\n" * (end - number))
            return end
        if kind.endswith("module"):
            self._module = "" if argument == "None" else argument
        if after := self._term(number) or self._table(number):
            return after
        is_literal = kind in _LITERAL or (not kind and line.endswith("::\n"))
        return self._write(number, self._block_end(number) if is_literal else number + 1)

    def _definition(self, number: int, kind: str, argument: str) -> int:
        line, end = self._lines[number], number + 1
        while self._line(end) != "\n" and not self._lines[end].lstrip().startswith((":", ".. ")):
            if _indent(self._lines[end]) < _indent(line) + len(".. x:: "):
                break
            end += 1  # more signatures of the same definition
        prefix = self._owners[-1][1] if self._owners else self._module
        names = _names(kind, [argument, *self._lines[number + 1 : end]], prefix, prefix != self._module)
        self._outline.term(_indent(line), names, "".join(self._lines[number:end]))
        self._owners.append((_indent(line), names[-1] if names and kind.endswith(("class", "exception")) else prefix))
        return end

    def _term(self, number: int) -> int | None:
        """Short lines after an empty one and right above an indented one."""
        if not self._starts_block(number):
            return None
        end = number
        while not self._is_rst and _ASCIIDOC_TERM.fullmatch(self._line(end).strip()):
            end += 1
        terms = [line.strip()[:-2] for line in self._lines[number:end]]
        if not terms:
            term, end = re.sub(r"(?<!:):$", "", self._lines[number].strip()), number + 1
            if self._owners or len(term.split()) > (8 if self._is_rst else 4) or _NOT_A_TERM.match(term):
                return None
            terms = [term]
        indent = _indent(self._lines[number])
        if self._line(end) == "\n" or _indent(self._lines[end]) <= indent:
            return None
        names = tuple(name for term in terms for name in defined_names(_MARKUP.sub("", term)))
        self._outline.term(indent, names, "".join(self._lines[number:end]))
        self._owners.append((indent, self._module))
        return end

    def _table(self, number: int) -> int | None:
        if not self._starts_block(number) or not (table := drawn_table(self._lines, number)):
            return None
        rows, end = table
        (header, _), *body = [([_MARKUP.sub("", cell) for cell in cells], first) for cells, first in rows]
        done = number
        for cells, first in body:
            self._outline.write("\n" * (first - done))
            self._outline.row(header, cells)
            done = first + 1
        self._outline.write("\n" * (end - done))
        self._outline.begin()
        return end

    def _block_end(self, number: int) -> int:
        lines, indent, end = self._lines, _indent(self._lines[number]), number + 1
        while end < len(lines) and (lines[end] == "\n" or _indent(lines[end]) > indent):
            end += 1
        return end


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs())


def _names(kind: str, signatures: list[str], prefix: str, in_class: bool) -> tuple[str, ...]:
    """The names as written, and in full: `open(path)` in the module `os` is `os.open`."""
    names = [name for signature in signatures for name in defined_names(signature.replace("\\", ""))]
    if kind.startswith(("c:", "cpp:")):  # the type comes first
        return tuple(dict.fromkeys(re.findall(r"\w+", name)[-1] for name in names if re.search(r"\w", name)))
    if prefix and not kind.endswith(("option", "envvar", "describe", "opcode", "command")):
        outer, _, inner = prefix.rpartition(".")
        scopes = [outer if in_class and name.startswith(f"{inner}.") else prefix for name in names]
        names += [f"{scope}.{name}" for scope, name in zip(scopes, names, strict=True) if scope]
    return tuple(dict.fromkeys(names))
