"""PDF files. Headings are told by their type size, and running headers and footers by their repeating."""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ... import limits
from ...documents import Document
from ...errors import InvalidInput
from . import SCANNED_PAGES
from .names import defined_names
from .outline import Outline

MOST_PAGES = 20_000

_LONGEST_STAMP = 100  # characters that a scanner may add to its pictures, such as its name and a date
_PDFIUM = threading.Lock()  # the library is not thread-safe
_HEADING_SIZE = 1.12  # times the body's size
_MARGIN = 0.12  # of the page's height
_PAGE_NUMBER = re.compile(r"^\W*(\d{1,5})\b|\b(\d{1,5})(?= *(?:of|/) *\d+\W*$|\W*$)")
_ROMAN_NUMBER = re.compile(r"[ivxl]{1,6}")
_LEADER = re.compile(r" ?(?:\. ?){5,}")
_RUN_IN = re.compile(r"(--?\w[\w-]*|[$@]?[^\W\d][\w.:/-]*\w) +\S")
_CONTENTS_ENTRY = re.compile(r"(?:\. ?){5} *(\d{1,4})$")
_TERM = re.compile(r"--?\w.{0,60}|[\w$@.:/-]*\w(?: ?[(\[=].{0,80})?")  # an option, or one word and its arguments


class _Line(NamedTuple):
    text: str
    size: float
    left: float
    second: float  # where its second word starts
    base: float
    in_margin: bool


def read(data: bytes, path: str) -> Document:
    try:
        with _PDFIUM, closing(pdfium.PdfDocument(data)) as pdf:
            limits.enforce(len(pdf), MOST_PAGES, "pages", "split the file")
            pages = [list(_lines(page)) for page in pdf]
            stamps = "".join({re.sub(r"\d", "", line.text) for page in pages for line in page[:10]})
            is_scan = not any(pages) or (len(stamps) < _LONGEST_STAMP and all(map(_is_picture, pdf)))
            bare = (at for at, lines in enumerate(pages) if all(line.in_margin for line in lines))
            scanned = [at + 1 for at in bare if not is_scan and _is_picture(pdf[at])]
    except pdfium.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise InvalidInput(
            "it is encrypted; save it without a password" if locked else "it is damaged or no PDF; export it anew"
        ) from None
    if is_scan:
        raise InvalidInput("it has no text and may be scanned; run OCR on it first")
    sizes = Counter[float]()
    for line in (line for page in pages for line in page):
        sizes[line.size] += len(line.text)
    body = sizes.most_common(1)[0][0]
    outline = Outline(path)
    terms: list[float] = []
    for number, lines in enumerate(_without_furniture(pages, body), 1):
        outline.move(page=number)
        _write(outline, _without_contents(lines, len(pages)), body, terms)
    return outline.document(metadata={SCANNED_PAGES: scanned} if scanned else None)


def _lines(page: pdfium.PdfPage) -> Iterator[_Line]:
    with closing(page), closing(page.get_textpage()) as layer:
        _, bottom, _, top = page.get_bbox()
        offset, matrix = 0, raw.FS_MATRIX()
        for text in layer.get_text_range().split("\n"):
            if text.strip():
                indent = len(text) - len(text.lstrip())
                first = _character(layer, offset + indent)
                left, base, _, _ = layer.get_charbox(first, loose=True)
                word = _RUN_IN.match(text, indent)
                second = layer.get_charbox(_character(layer, offset + word.end() - 1), loose=True)[0] if word else 0
                raw.FPDFText_GetMatrix(layer, first, matrix)
                size = round(raw.FPDFText_GetFontSize(layer, first) * abs(complex(matrix.c, matrix.d)), 1)
                in_margin = min(base - bottom, top - base) < _MARGIN * (top - bottom)
                joined = re.sub("[\0\2\r\ufffe]", "", text.strip())  # U+0002 and U+FFFE mark a word broken by a hyphen
                if not (in_margin and _ROMAN_NUMBER.fullmatch(joined)):
                    yield _Line(joined, size, left, second, base, in_margin)
            offset += len(text.encode("utf-16-le", "replace")) // 2 + 1


def _is_picture(page: pdfium.PdfPage) -> bool:
    with closing(page):
        boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
        return bool(2 * area > page.get_width() * page.get_height())


def _character(layer: pdfium.PdfTextPage, offset: int) -> int:
    return max(0, int(raw.FPDFText_GetCharIndexFromTextIndex(layer, offset)))


def _without_furniture(pages: list[list[_Line]], body: float) -> Iterator[list[_Line]]:
    """Drop the lines in the margins that recur, but for the page's number. The first of each that has words stays."""

    def key(line: _Line, page: int) -> tuple[str, int] | None:
        if not line.in_margin:
            return None
        counted = _PAGE_NUMBER.sub(lambda number: f"#{int(number[1] or number[2]) - page}", line.text, count=1)
        return line.text if line.size >= _HEADING_SIZE * body else counted, round(line.base)

    def keys(line: _Line, page: int) -> set[tuple[str, int]]:
        return {found, (line.text, found[1])} if (found := key(line, page)) else set()

    counts = Counter(k for page, lines in enumerate(pages) for k in set().union(*(keys(line, page) for line in lines)))
    seen: set[tuple[str, int]] = set()
    for page, lines in enumerate(pages):
        kept = []
        for line in lines:
            repeated = {k for k in keys(line, page) if counts[k] >= min(3, max(2, len(pages)))}
            numbered = any(text != line.text for text, _ in repeated)
            if not repeated or len(lines) == 1 or not (numbered or repeated & seen):
                kept.append(line)
            seen |= repeated
        yield kept


def _without_contents(lines: list[_Line], pages: int) -> list[_Line]:
    """Drop a table of contents. A price list has rows of dots too, but its numbers do not rise through the pages."""
    entries = {line: int(entry[1]) for line in lines if (entry := _CONTENTS_ENTRY.search(line.text))}
    numbers = list(entries.values())
    is_contents = len(numbers) > 2 and numbers == sorted(numbers) and numbers[-1] <= pages
    kept = [line for line in lines if line not in entries] if is_contents else lines
    return [
        line._replace(text=_LEADER.sub(" … ", line.text)) if ". ." in line.text or "..." in line.text else line
        for line in kept
    ]


def _write(outline: Outline, lines: list[_Line], body: float, terms: list[float]) -> None:
    """`terms` holds the left edge of each open definition, which lasts for as long as lines are indented from it."""
    heading: list[str] = []
    for line, below, term in zip(lines, [*lines[1:], None], _terms(lines, body), strict=False):
        last = below is None or _apart(line, below)
        if _is_heading(line, body):
            heading.append(line.text)
            if last or below is None or below.size != line.size or not _is_heading(below, body):
                outline.heading(-line.size, " ".join(heading))
                heading.clear()
                terms.clear()
            continue
        depth = len(terms)
        terms[:] = [left for left in terms if line.left > left + body / 2]
        if term:
            outline.term(len(terms), defined_names(term), "")
            terms.append(line.left)
        elif len(terms) < depth:
            outline.end_term(len(terms))
        outline.write(line.text + ("\n\n" if last else "\n"), body=term != line.text)


def _apart(above: _Line, below: _Line) -> bool:
    return not 0 <= above.base - below.base < 1.7 * max(above.size, below.size)


def _is_heading(line: _Line, body: float) -> bool:
    large = line.size >= _HEADING_SIZE * body or (line.size > 1.04 * body and line.text.isupper())
    return large and len(line.text) < 150 and bool(re.search(r"\w\w", line.text))


def _terms(lines: list[_Line], body: float) -> list[str]:
    """What each line defines, if anything: all of it, above an indented one, or its first word, left of that indent."""
    hangs = [below.base < line.base and body < below.left - line.left < 8 * body for line, below in pairwise(lines)]
    tabs = {
        (round(line.left), round(line.second))
        for (line, below), hanging in zip(pairwise(lines), hangs, strict=True)
        if hanging and abs(line.second - below.left) < 0.3
    }
    terms = [""] * len(lines)
    for at in reversed(range(len(lines))):
        line, below = lines[at], lines[at + 1 : at + 2]
        stacked = below and terms[at + 1] and abs(below[0].left - line.left) < 1 and not _apart(line, below[0])
        if (stacked or (below and hangs[at])) and _TERM.fullmatch(line.text):
            terms[at] = line.text
        elif (round(line.left), round(line.second)) in tabs and (word := _RUN_IN.match(line.text)):
            terms[at] = word[1]
    for at, (above, line) in enumerate(pairwise(lines), 1):  # the last line of a paragraph defines nothing
        if not (terms[at - 1] or _apart(above, line) or abs(above.left - line.left) > body or _is_heading(above, body)):
            terms[at] = ""
    return terms
