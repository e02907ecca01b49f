"""PowerPoint decks, with their tables, diagrams and speaker notes."""

from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from ...documents import Document
from ..loading import unzipped
from .outline import Outline

_TITLES = {PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE}
_FURNITURE = {PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.HEADER, PP_PLACEHOLDER.SLIDE_NUMBER}


def read(data: bytes, path: str) -> Document:
    outline = Outline(path)
    for number, slide in enumerate(pptx.Presentation(unzipped(data)).slides, 1):
        outline.move(slide=number)
        shapes = list(slide.shapes)
        title = next((shape for shape in shapes if _role(shape) in _TITLES and shape.has_text_frame), None)
        if title is not None:
            outline.heading(1, " ".join(title.text_frame.text.split()))
        _write(outline, [shape for shape in shapes if shape is not title])
        for relation in slide.part.rels.values():
            if relation.reltype.endswith(("/diagramData", "/chart")) and not relation.is_external:
                outline.paragraph(_labels(relation.target_part.blob))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            outline.paragraph(_text(notes))
    return outline.document()


def _write(outline: Outline, shapes: list[Any]) -> None:
    """From the top left. Placeholders that lie where the layout puts them come first."""
    for shape in sorted(shapes, key=lambda shape: (shape.element.y or 0, shape.element.x or 0)):
        if isinstance(shape, GroupShape):
            _write(outline, list(shape.shapes))
        elif getattr(shape, "has_table", False):
            outline.table([[_text(cell) for cell in row.cells] for row in shape.table.rows])
        elif shape.has_text_frame and _role(shape) not in _FURNITURE:
            outline.paragraph(_text(shape.text_frame))


def _role(shape: Any) -> PP_PLACEHOLDER | None:
    """Its kind of placeholder. python-pptx would compile an XPath to tell, three times for each shape."""
    placeholder = shape.element.find("*/{*}nvPr/{*}ph")
    return None if placeholder is None else placeholder.type


def _labels(part: bytes) -> str:
    """The words in a SmartArt diagram or a chart, each of which lies in a part of its own."""
    root = parse_xml(part)
    lines = ["".join(run.text or "" for run in line.iter("{*}t")) for line in root.iter("{*}p")]
    lines += [value.text or "" for cache in root.iter("{*}strCache") for value in cache.iter("{*}v")]
    return "\n".join(dict.fromkeys(filter(None, lines)))


def _text(frame: Any) -> str:
    return str(frame.text).replace("\v", "\n").strip()
