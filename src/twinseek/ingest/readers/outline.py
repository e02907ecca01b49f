"""Build a document's text and sections from the headings, terms and rows that a reader meets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ... import limits
from ...documents import Document
from ...passages import Citation, Section
from .names import defined_names, unnumbered

TERM = 1000  # terms stand at this level or deeper, below every heading
_LONGEST_HEADING = 200
_LONGEST_LEAD = 400  # characters of headings and terms that may run on into the next section


class _Scope(NamedTuple):
    level: float
    label: str
    anchor: str | None


@dataclass(slots=True)
class _Open:
    start: int
    line: int
    citation: Citation
    names: tuple[str, ...]
    has_body: bool = False


class Outline:
    """A heading or term with no text of its own joins the section after it.

    With `by_line`, the reader writes one line for each line of its file, and citations give lines.
    """

    def __init__(self, path: str, *, by_line: bool = False) -> None:
        self._by_line = by_line
        self._place = Citation(path)
        self._parts: list[str] = []
        self._length, self._line = 0, 1
        self._scopes: list[_Scope] = []
        self._headings: list[_Scope] = []
        self._sections: list[Section] = []
        self._open = _Open(0, 1, self._place, ())

    def write(self, text: str, *, body: bool = True) -> None:
        self._parts.append(text)
        self._length += len(text)
        if self._length > limits.DOCUMENT_CHARACTERS:  # column names, repeated in each row, can multiply a small file
            limits.enforce(self._length, limits.DOCUMENT_CHARACTERS, "or more characters of text", "split the file")
        self._line += text.count("\n")
        self._open.has_body = self._open.has_body or (body and bool(text.strip()))

    def paragraph(self, text: str) -> None:
        if text.strip():
            self.write(text + "\n\n")

    def heading(self, level: float, text: str, anchor: str | None = None, *, shown: str | None = None) -> None:
        """Start a section below the headings of a lower level. `shown` is written in place of the bare text."""
        if label := unnumbered(text)[:_LONGEST_HEADING]:
            self._leave(level)
            self._scopes.append(_Scope(level, label, anchor))
            self._headings.append(self._scopes[-1])
            self.begin(defined_names(text, heading=True))
        self.write(f"{text}\n\n" if shown is None else shown, body=False)

    def term(self, depth: int, names: tuple[str, ...], shown: str, anchor: str | None = None) -> None:
        """Start a definition, which lasts until `end_term(depth)` or the next term or heading that is no deeper."""
        self._leave(TERM + depth)
        if not self._open.has_body and self._open.names and not anchor:
            anchor = self._open.citation.anchor  # several terms share one definition
        self.begin(names, anchor)
        self._scopes.append(_Scope(TERM + depth, names[-1] if names else "", anchor))
        self.write(shown, body=False)

    def end_term(self, depth: int) -> None:
        if self._leave(TERM + depth):
            self.begin(fresh=True)

    def row(self, header: Sequence[str], cells: Sequence[str], anchor: str | None = None, **place: Any) -> None:
        """A table row is a section in which each cell follows its column's name. Its first cell is its key."""
        labels = [*header, *[""] * (len(cells) - len(header))]
        filled = [(label, cell) for label, cell in zip(labels, cells, strict=False) if cell]
        self.begin(defined_names(filled[0][1].partition("\n")[0]) if filled else (), anchor, **place)
        self.write(" | ".join(f"{label}: {cell}" if label else cell for label, cell in filled) + "\n")

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """A table that has its column names in the first row."""
        for cells in rows[1:] or rows:
            self.row(rows[0] if rows[1:] else (), cells)
        self.begin()

    def move(self, **place: Any) -> None:
        """Go on to another `page`, `slide` or `sheet`. Only on a new page do the headings still hold."""
        self._place = replace(self._place, **place)
        if "page" in place:
            self.begin(fresh=True)
        else:
            self.leave_headings()

    def leave_headings(self) -> None:
        self._scopes.clear()
        self.begin(fresh=True)

    def begin(self, names: tuple[str, ...] = (), anchor: str | None = None, fresh: bool = False, **place: Any) -> None:
        """Start a section under the present headings."""
        anchor = anchor or next((scope.anchor for scope in reversed(self._scopes) if scope.anchor), None)
        headings = tuple(scope.label for scope in self._scopes if scope.label)
        citation = replace(self._place, headings=headings, anchor=anchor, **place)
        if fresh or self._open.has_body or self._length - self._open.start > _LONGEST_LEAD:
            self._finish()
            self._open = _Open(self._length, self._line, citation, names)
        else:
            self._open.citation, self._open.names = citation, tuple(dict.fromkeys(self._open.names + names))

    def document(self, title: str = "", metadata: dict[str, Any] | None = None) -> Document:
        """Without a `title`, the first heading is the title if no other is as high."""
        self._finish()
        sections, title = self._sections, unnumbered(title)[:_LONGEST_HEADING]
        if first := self._headings[0].label if self._headings else "":
            if title.startswith(first):  # the rest is the site's name, and citations need not repeat the title
                title, sections = first, [_below(first, section) for section in sections]
            elif not title and all(other.level > self._headings[0].level for other in self._headings[1:]):
                title = first
        if title and sections and title not in sections[0].names:
            sections[0] = replace(sections[0], names=(title, *sections[0].names))
        return Document(self._place.path, "".join(self._parts), title, metadata or {}, sections=tuple(sections))

    def _leave(self, level: float) -> bool:
        count = len(self._scopes)
        while self._scopes and self._scopes[-1].level >= level:
            self._scopes.pop()
        return len(self._scopes) < count

    def _finish(self) -> None:
        start, citation = self._open.start, self._open.citation
        if self._length > start:
            if self._by_line:
                citation = replace(citation, lines=(self._open.line, self._line - 1))
            self._sections.append(Section(start, self._length, citation, self._open.names))


def _below(title: str, section: Section) -> Section:
    headings = section.citation.headings
    if headings[1:] and headings[0] == title:
        return Section(section.start, section.end, replace(section.citation, headings=headings[1:]), section.names)
    return section


def lines_of(text: str) -> list[str]:
    """Lines as an editor numbers them, each with its end and without trailing space."""
    return [line.rstrip() + "\n" for line in text.rstrip().split("\n")]
