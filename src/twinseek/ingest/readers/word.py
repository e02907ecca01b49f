"""Word documents, with tracked changes taken as accepted."""

from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from ...documents import Document
from ..loading import unzipped
from .outline import Outline

_BOLD_LINE = 10  # the level of a heading that is only typed in bold
_PARAGRAPH, _TABLE, _ROW, _CELL, _TEXT, _VALUE = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:t", "w:val"))
_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_UNSEEN = {qn("w:moveFrom"), qn("w:pPr"), "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"}


def read(data: bytes, path: str) -> Document:
    source = docx.Document(unzipped(data))
    used = set(source.element.body.xpath(".//w:pStyle/@w:val"))
    styles = [style for style in source.styles if style.style_id in used]
    levels = {style.style_id: _level(style) for style in styles}
    contents = {style.style_id for style in styles if (style.name or "").lower().startswith("toc ")}
    outline = Outline(path)
    for block in _within(source.element.body, _PARAGRAPH, _TABLE):
        if block.tag == _TABLE:
            outline.table(_rows(block))
        elif (text := _text(block).strip()) and block.style not in contents:
            level = _outline_level(block) or levels.get(block.style)
            if level is not None or _is_bold_line(block, text):
                outline.heading(_BOLD_LINE if level is None else level, text)
            else:
                outline.paragraph(f"- {text}" if _property(block, "w:pPr/w:numPr/w:numId") else text)
    for relation in source.part.rels.values():
        if relation.reltype.endswith(("/footnotes", "/endnotes")):
            notes = _text(parse_xml(relation.target_part.blob)).strip()
            outline.leave_headings()
            outline.paragraph(notes)
    return outline.document()


def _within(element: Any, *tags: str) -> Iterator[Any]:
    """The nearest descendants with these tags: content controls and tracked changes wrap what they hold."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNSEEN:
            yield from _within(child, *tags)


def _text(element: Any) -> str:
    if element.tag == _TEXT or element.tag.endswith("/math}t"):
        return str(element.text or "")
    inner = "".join(_text(child) for child in element.iterchildren("*") if child.tag not in _UNSEEN)
    return inner + "\n" if element.tag == _PARAGRAPH else _MARKS.get(element.tag, inner)


def _property(element: Any, path: str) -> str | None:
    """A property's value, "" if it has none, or None if it is not set."""
    found = element.find("/".join(map(qn, path.split("/"))))
    return None if found is None else str(found.get(_VALUE, ""))


def _outline_level(element: Any) -> int | None:
    level = _property(element, "w:pPr/w:outlineLvl")
    return int(level) + 1 if level and level != "9" else None


def _level(style: Any) -> int | None:
    """A style's heading level, its own or inherited. Built-in styles have English names in every language."""
    for _ in range(10):
        if style is None:
            break
        kind, _, number = (style.name or "").lower().partition(" ")
        if kind == "title" and not number:
            return 0
        if level := int(number) if kind == "heading" and number.isdecimal() else _outline_level(style.element):
            return level
        style = getattr(style, "base_style", None)
    return None


def _is_bold_line(paragraph: Any, text: str) -> bool:
    runs = (run for run in _within(paragraph, qn("w:r")) if _text(run).strip())
    short = len(text) < 80 and text[-1] not in ".!"
    return short and all(_property(run, "w:rPr/w:b") in ("", "1", "true", "on") for run in runs)


def _rows(table: Any) -> list[list[str]]:
    rows: list[list[str]] = []
    for row in _within(table, _ROW):
        cells: list[str] = []
        for cell in _within(row, _CELL):
            continued = _property(cell, "w:tcPr/w:vMerge") in ("", "continue") and rows and len(cells) < len(rows[-1])
            cells.append(rows[-1][len(cells)] if continued else _text(cell).strip())
            cells += [""] * (min(int(_property(cell, "w:tcPr/w:gridSpan") or 1), 64) - 1)
        rows.append(cells)
    return rows
