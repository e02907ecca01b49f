"""HTML pages, without their navigation."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ...documents import Document
from ..loading import decode
from .names import defined_names
from .outline import TERM, Outline

_UNSEEN = "script, style, noscript, template, svg, iframe, select, nav, [role=navigation], [role=search], a.headerlink"
_SUSPECT = "header, footer, aside, [role=banner], [role=contentinfo], " + ", ".join(
    f"[{attribute}*={word} i]"
    for attribute in ("class", "id")
    for word in ("nav", "toc", "crumb", "footer", "header", "sidebar", "menu", "index", "banner")
)
_FURNITURE = re.compile(
    r"(?i)(?:^|\s)(?:(?:site|page|top|main|doc)[-_]?)?(?:nav(?:bar|igation|header|footer)?|footer|breadcrumbs?)(?:\s|$)"
)
_CALLOUT = re.compile(r"(?i)(?:^|\s)(?:admonition|alert|callout|caution|important|note|sidebar|tip|warning)(?:\s|$)")
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *"address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure footer form "  # noqa: SIM905
    "header hr li main ol p pre section summary table tbody td tfoot th thead tr ul".split(),
}
_SELF_CLOSED = re.compile(r"<(script|title|style|textarea|iframe)\b([^<>]*)/>")
_DEEPEST = 120
_WIDEST = 100


def read(data: bytes, path: str) -> Document:
    tree = LexborHTMLParser(_SELF_CLOSED.sub(r"<\1\2></\1>", decode(data)))  # XHTML, which HTML reads as never closed
    title = tree.css_first("head > title")
    outline = Outline(path)
    mains = tree.css("main, [role=main]")
    if root := mains[0] if len(mains) == 1 else tree.body:
        for node in reversed(root.css(_UNSEEN)):
            node.decompose()
        for node in reversed(root.css(_SUSPECT)):
            if node.mem_id != root.mem_id and _is_furniture(node):
                node.decompose()
        for node in reversed(root.css("dl")):
            if _is_index(node):
                node.decompose()
        _Page(outline).block(root, 0)
    return outline.document(title.text() if title else "")


def _is_furniture(node: LexborNode) -> bool:
    """Whether an element whose name hints at navigation is that: mostly links, or the page's short header or footer."""
    if node.tag not in _BLOCKS or node.tag in ("tr", "th", "td", "dt", "dd", *_HEADINGS):
        return False
    headings = node.css("h1, h2, h3, h4, h5, h6")
    length = len("".join(node.text().split()))
    linked = sum(len("".join(link.text().split())) for link in node.css("a[href]"))
    if 2 * linked > length and (not headings or linked > 200):
        return True
    named = _FURNITURE.search(f"{node.attrs.get('class')} {node.id}") and not headings
    framing = node.tag in ("header", "footer") and node.parent and node.parent.tag == "body" and not node.css("h1")
    return bool(named or framing) and length - linked < 1000


def _is_index(terms: LexborNode) -> bool:
    """Whether a definition list only points elsewhere, like a table of contents or the index of a book."""
    entries = [child for child in terms.iter() if child.tag == "dt"]
    if any(child.tag == "dd" and child.text().strip() for child in terms.iter()):
        return False
    return 2 * sum(entry.css_first("a[href]") is not None for entry in entries) > len(entries)


def _is_aside(heading: LexborNode) -> bool:
    """Whether a heading, such as "Note", only labels a box within a section or a definition."""
    box = heading.parent
    if box is None or heading.tag in ("h1", "h2"):
        return False
    return box.tag in ("aside", "blockquote", "dd") or bool(_CALLOUT.search(box.attrs.get("class") or ""))


def _squeezed(text: str) -> str:
    """White space as a browser shows it. A line break arrives as NUL."""
    return re.sub(" ?\0 ?", "\n", " ".join(text.split())).strip()


def _text(node: LexborNode, depth: int = 0) -> str:
    """An element's text, with NUL between its blocks."""
    if depth > _DEEPEST:
        return node.text(separator=" ")
    parts = []
    for child in node.iter(include_text=True):
        tag = child.tag
        if tag == "-text":
            parts.append(child.text_content or "")
        elif tag == "br":
            parts.append("\0")
        elif tag == "img":
            parts.append(f" {child.attrs.get('alt') or ''} ")
        elif tag in _BLOCKS:
            parts += ["\0", child.text().replace("\n", "\0") if tag == "pre" else _text(child, depth + 1), "\0"]
        elif child.is_element_node:
            parts.append(_text(child, depth + 1))
    return "".join(parts)


def _cell(node: LexborNode) -> str:
    return re.sub(r"\n\s+", "\n", _squeezed(_text(node)))


class _Page:
    """Walks the elements in reading order."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._inline: list[str] = []
        self._anchor: str | None = None  # the last id since any text: a section's id stands before its heading
        self._bullet = ""

    def block(self, node: LexborNode, depth: int) -> None:
        self._flush()
        self._anchor = node.id or self._anchor
        tag = node.tag
        if tag in _HEADINGS and not _is_aside(node):
            self._outline.heading(_HEADINGS[tag], _cell(node).replace("\n", " "), self._anchor_of(node))
        elif tag == "pre":
            code = node.text().strip("\n").rstrip() if not node.css_first("br") else _cell(node)
            self._outline.paragraph(f"```\n{code}\n```" if code else "")
        elif tag == "table" and _holds_data(node):
            self._table(node, depth)
        elif tag == "dt":
            self._term(node, depth)
        else:
            self._bullet = "- " if tag == "li" else self._bullet
            self._children(node, depth)
            self._flush()
            if tag == "dl":
                self._outline.end_term(depth + 1)

    def _children(self, node: LexborNode, depth: int) -> None:
        if depth > _DEEPEST:
            self._inline.append(node.text(separator=" "))
            return
        for child in node.iter(include_text=True):
            tag = child.tag
            if tag == "-text":
                self._inline.append(child.text_content or "")
            elif tag in _BLOCKS:
                self.block(child, depth + 1)
            elif tag == "br":
                self._inline.append("\0")
            elif tag == "img":
                self._inline.append(f" {child.attrs.get('alt') or ''} ")
            elif child.is_element_node:
                if tag == "a" and child.first_child is None:
                    self._anchor = self._anchor or child.id or child.attrs.get("name")
                self._children(child, depth + 1)

    def _flush(self) -> None:
        if self._inline:
            if text := _squeezed("".join(self._inline)):
                self._outline.paragraph(self._bullet + text)
                self._anchor, self._bullet = None, ""
            self._inline.clear()

    def _anchor_of(self, node: LexborNode) -> str | None:
        inner = node.css_first("a[name], a[id], span[id]")
        anchor, self._anchor = self._anchor or (inner and (inner.id or inner.attrs.get("name"))), None
        return anchor or None

    def _term(self, node: LexborNode, depth: int) -> None:
        term = _cell(node)
        names = tuple(name for line in term.split("\n") for name in defined_names(line))
        if node.id and node.id not in names and node.id.rpartition(".")[2] in re.findall(r"\w+", term)[:6]:
            names += (node.id,) if "." in node.id else ()  # API references qualify a member's name in its id alone
        self._outline.term(depth, names, term + "\n", self._anchor_of(node))

    def _table(self, table: LexborNode, depth: int) -> None:
        header: list[str] = []
        spanning: dict[int, tuple[int, str]] = {}  # for each column: the last row that a cell reaches, and its text
        if caption := table.css_first("caption"):
            self._outline.heading(TERM + depth, _cell(caption), self._anchor)
        rows = table.css("tr")
        for number, row in enumerate(rows):
            nodes = [child for child in row.iter() if child.tag in ("td", "th")]
            cells = _spread(nodes, number, spanning)
            in_head = row.parent and row.parent.tag == "thead"
            if (
                (in_head or all(node.tag == "th" for node in nodes))
                and number + 1 < len(rows)
                and (nodes[1:] or not cells[1:])
            ):
                if header and not in_head and number < 2:
                    self._outline.paragraph(" | ".join(filter(None, header)))
                header = [" ".join(cell.split()) for cell in cells]
                if len(header) == 1:  # one column needs no label in each row
                    self._outline.paragraph(header.pop())
            elif len(nodes) == 1 and cells[1:] and 0 < len(cells[0]) < 200 and not any(cells[1:]):
                self._outline.heading(TERM + depth + 1, cells[0], row.id)  # it heads a group of rows
            elif any(cells):
                self._outline.row(header, cells, row.id or (nodes[0].id if nodes else None))
        self._outline.end_term(depth)
        self._outline.begin()
        self._anchor = None


def _holds_data(table: LexborNode) -> bool:
    """Tables also lay out pages and plain lists."""
    nested = table.css_first("td table, td h1, td h2, td h3, td h4, td dl")
    return bool(table.css_first("thead") or (not nested and table.css_first("th, td + td")))


def _spread(nodes: list[LexborNode], row: int, spanning: dict[int, tuple[int, str]]) -> list[str]:
    """A row's text in each column, with the cells that reach down from the rows above."""
    cells: list[str] = []
    for node in [*nodes, None]:
        while spanning.get(len(cells), (-1, ""))[0] >= row:
            cells.append(spanning[len(cells)][1][:200])
        if node is not None:
            text = _cell(node)
            for part in [text, *[""] * (_span(node, "colspan") - 1)]:
                spanning[len(cells)] = row + _span(node, "rowspan") - 1, part
                cells.append(part)
    return cells


def _span(node: LexborNode, attribute: str) -> int:
    value = (node.attrs.get(attribute) or "").strip()
    return min(max(int(value[:4]), 1), _WIDEST) if value.isdecimal() else 1
