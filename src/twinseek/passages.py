"""The parts of a document: the sections that a reader finds, and the passages that are searched."""

from dataclasses import dataclass
from typing import Any

HEADING_SEPARATOR = " › "


@dataclass(slots=True, unsafe_hash=True)  # never changed; a frozen one takes five times as long to make
class Citation:
    """Where a passage stands. `str()` writes it as people do: `faq.pdf p. 37`. Ranges are inclusive and start at 1."""

    path: str  # relative to the synced folder; for a document from `add`, its id
    headings: tuple[str, ...] = ()
    anchor: str | None = None
    page: int | None = None
    slide: int | None = None
    sheet: str | None = None
    rows: tuple[int, int] | None = None
    lines: tuple[int, int] | None = None

    def to_fields(self) -> dict[str, Any]:
        """As a hit or a source gives it in JSON: printed, and in those of its parts that it has."""
        parts = {name: part for name in self.__slots__ if (part := getattr(self, name))}
        return {"citation": str(self), "citation_parts": parts}

    def __str__(self) -> str:
        parts = [f"{self.path}#{self.anchor}" if self.anchor else self.path]
        if self.page:
            parts.append(f"p. {self.page}")
        if self.slide:
            parts.append(f"slide {self.slide}")
        if self.sheet:
            parts.append(f"sheet {self.sheet}")
        if self.rows:
            parts.append(_range("row", *self.rows))
        if self.lines and not self.anchor:
            parts.append(_range("line", *self.lines))
        return HEADING_SEPARATOR.join([" ".join(parts), *self.headings])


def _range(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first}–{last}"


@dataclass(frozen=True, slots=True)
class Section:
    """A span of a document's text that no passage crosses."""

    start: int
    end: int
    citation: Citation
    names: tuple[str, ...] = ()


@dataclass(slots=True)
class Passage:
    """What is ranked: `text` is `document.text[start:start + len(text)]`. Passages never overlap."""

    text: str
    start: int = 0
    heading: str = ""  # the title and heading path; both channels see it before the text
    names: tuple[str, ...] = ()  # what the passage defines: a query equal to a name favours it
    citation: Citation | None = None  # None where the document's id says it all

    @property
    def content(self) -> str:
        """The text that is embedded."""
        return f"{self.heading}\n{self.text}" if self.heading and self.text else self.heading or self.text
