"""The numbered sources of a context, and how chosen pieces of passages become them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .. import metadata
from ..passages import HEADING_SEPARATOR, Citation, Passage
from ..stores.records import StoredPassage

SEPARATOR = "\n\n"
_LIKE_A_LABEL = re.compile(r"(?<![^\n\r\v\f\x85\u2028\u2029])([ \t\xa0]*)(?=\[\d+\])")


@dataclass(slots=True)
class Source:
    """A stretch of one document. `id`, `title` and `metadata` are the document's."""

    number: int  # from 1, as in the context's text
    id: str
    text: str
    title: str
    metadata: dict[str, Any]
    score: float  # of the best hit in it, or of the hit that was widened to it
    citation: Citation
    positions: tuple[int, ...]  # of its passages in the document
    partial: bool  # whether a part of one of them is left out
    duplicates: tuple[str, ...]  # other documents with a hit that nearly repeats it

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__} | self.citation.to_fields()


@dataclass(slots=True)
class Piece:
    """`text[start:end]` of a passage, under a heading."""

    stored: StoredPassage
    passage: Passage
    score: float
    heading: str
    text: str
    start: int
    end: int
    duplicates: list[str] = field(default_factory=list)

    @classmethod
    def whole(cls, stored: StoredPassage, score: float) -> "Piece":
        passage = stored.passage()
        heading, text = (passage.heading, passage.text) if passage.text.strip() else ("", passage.heading)
        if cited := passage.citation:
            place = Citation(cited.path, page=cited.page, slide=cited.slide, sheet=cited.sheet)
            heading = f"{place}{HEADING_SEPARATOR}{heading}" if heading else str(place)
        return cls(stored, passage, score, " ".join(heading.split()), text, 0, len(text))

    @property
    def partial(self) -> bool:
        return self.end - self.start < len(self.text)

    @property
    def section(self) -> tuple[Any, ...]:
        """Equal for the passages of a document that one citation can stand for."""
        cited = self.passage.citation
        return (cited.path, cited.headings, cited.anchor, cited.page, cited.slide, cited.sheet) if cited else ()

    def runs_into(self, following: "Piece") -> bool:
        """Whether nothing but white space lies between this piece and one of the next passage."""
        touch = self.end == len(self.passage.text) and following.start == 0 and bool(following.passage.text)
        return touch and self.section == following.section and self.passage.heading == following.passage.heading


def runs_of(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Adjacent pieces as runs in the document's order. A run stands where the earliest of its pieces stood."""
    left = {piece.stored[:2]: piece for piece in pieces}
    runs = []
    for piece in pieces:
        id, position = piece.stored[:2]
        if left.pop((id, position), None):
            run = [piece]
            while (before := left.get((id, run[-1].stored.position - 1))) and before.runs_into(run[-1]):
                run.append(left.pop(before.stored[:2]))
            run.reverse()
            while (after := left.get((id, run[-1].stored.position + 1))) and run[-1].runs_into(after):
                run.append(left.pop(after.stored[:2]))
            runs.append(run)
    return runs


def render(number: int, run: Sequence[Piece]) -> str:
    """A source as the context's text shows it. No line of its own text can pass for another source's label."""
    first, last, text = run[0], run[-1], _text(run)
    if "[" in text:
        text = _LIKE_A_LABEL.sub(r"\1\\", text)
    label = f"[{number}] " if text.startswith(first.heading) else f"[{number}] {first.heading}\n"
    return label + _with_marks(text, first.start > 0, last.end < len(last.text))


def marked(text: str, start: int, end: int) -> str:
    """A part of a text, with a mark on each side where more stands."""
    return _with_marks(text[start:end], start > 0, end < len(text))


def _with_marks(text: str, before: bool, after: bool) -> str:
    return f"{'… ' if before else ''}{text}{' …' if after else ''}"


def source(number: int, run: Sequence[Piece]) -> Source:
    first, last, stored = run[0], run[-1], run[0].stored
    return Source(
        number,
        stored.id,
        _text(run),
        stored.title,
        metadata.decode(stored.metadata),
        max([piece.score for piece in run]),
        _citation(first, last),
        tuple(range(stored.position, last.stored.position + 1)),
        first.partial or last.partial,
        tuple({id: None for piece in run for id in piece.duplicates if id != stored.id}),
    )


def _text(run: Sequence[Piece]) -> str:
    before = run[0]
    text = before.text[before.start : before.end]
    for piece in run[1:]:
        text += _gap(before.passage, piece.passage) + piece.text[: piece.end]
        before = piece
    return text


def _gap(before: Passage, after: Passage) -> str:
    """The white space between two passages. Only its length is known, as a document may be too long to fetch."""
    width = after.start - before.start - len(before.text)
    if before.citation and after.citation and before.citation.lines and after.citation.lines:
        breaks = after.citation.lines[0] - before.citation.lines[1]
        if 0 <= breaks <= width:
            return "\n" * breaks + " " * (width - breaks)  # code keeps its indentation
    if width == 1:
        return "\n" if "\n" in before.text or "\n" in after.text else " "
    return SEPARATOR if width else ""


def _citation(first: Piece, last: Piece) -> Citation:
    start, end = first.passage.citation, last.passage.citation
    if not (start and end):
        return Citation(first.stored.id)
    if first is last:
        return start
    lines = start.lines and end.lines and (start.lines[0], end.lines[1])
    return replace(start, lines=lines, rows=start.rows and end.rows and (start.rows[0], end.rows[1]))
