"""Markdown, with front matter, tables and definitions."""

import re
from collections import Counter
from itertools import pairwise, takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ...documents import Document
from ..loading import decode
from .front_matter import front_matter
from .names import defined_names
from .outline import Outline, lines_of

_BLOCKS = MarkdownIt("commonmark").enable("table").disable(["inline", "reference"])
_INLINE = MarkdownIt("commonmark")
_EXPLICIT_ANCHOR = re.compile(r"\{#([\w:.-]+)\}$")
_LISTED_TERM = re.compile(
    r"[-*+] +(`[^`]+`(?:,? *`[^`]+`)*|\*\*[^*]+\*\*)(?:(?<=:\*\*)| *(?:\([^)]*\))? *(?:[:—–]|-+ ))"
)
_UNSEEN = re.compile(r"(?is)<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)")


def read(data: bytes, path: str) -> Document:
    text = decode(data)
    metadata, skipped = front_matter(text)
    title = metadata.pop("title", None)
    lines = ["\n"] * skipped + lines_of(text)[skipped:]
    tokens = _BLOCKS.parse("".join(lines))
    if isinstance(summary := metadata.get("description") or metadata.get("summary"), str):
        lines[0] = " ".join(summary.split()) + "\n"
    outline, anchors, done = Outline(path, by_line=True), Counter[str](), 0
    for place, (token, inner) in enumerate(pairwise([*tokens, tokens[-1]] if tokens else [])):
        if token.map is None or token.map[0] < done or (token.level and token.type != "list_item_open"):
            continue
        start, end = token.map
        outline.write("".join(lines[done:start]))
        done = start
        if token.type == "heading_open":
            heading, anchor = _heading(inner.content, anchors)
            outline.heading(int(token.tag[1]), heading, anchor, shown="".join(lines[start:end]))
        elif token.type == "table_open":
            _table(outline, _rows(tokens, place), lines[start:end])
        elif token.type == "html_block":
            outline.write(_UNSEEN.sub(lambda found: "\n" * found[0].count("\n"), "".join(lines[start:end])))
        elif token.level < 2 and (term := _term(token, lines[start:end])):
            outline.begin(defined_names(_plain(term)))
            outline.write("".join(lines[start:end]))
            outline.begin()
        else:
            continue
        done = end
    outline.write("".join(lines[done:]))
    return outline.document("" if title is None else str(title), metadata)


def _plain(markdown: str) -> str:
    if not re.search(r"[`*\[<\\&]|\b_", markdown):
        return markdown
    children = _INLINE.parseInline(markdown)[0].children or []
    return "".join(child.content for child in children if child.type in ("text", "code_inline")).strip()


def _heading(markdown: str, anchors: Counter[str]) -> tuple[str, str]:
    """A heading's words, and the anchor that it states or that GitHub gives it."""
    if explicit := _EXPLICIT_ANCHOR.search(markdown):
        return _plain(markdown[: explicit.start()]), explicit[1]
    heading = _plain(markdown.replace("\n", " "))
    slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    anchors[slug] += 1
    return heading, slug if anchors[slug] == 1 else f"{slug}-{anchors[slug] - 1}"


def _term(token: Token, lines: list[str]) -> str | None:
    """What a block defines: a list item such as "- `--force`: …", or a line above one that starts with a colon."""
    if token.type == "list_item_open" and (item := _LISTED_TERM.match(lines[0].lstrip()[:300])):
        return item[1]
    return lines[0].strip() if token.type == "paragraph_open" and lines[1:] and lines[1].startswith(": ") else None


def _rows(tokens: list[Token], start: int) -> list[list[str]]:
    rows: list[list[str]] = []
    for token in takewhile(
        lambda token: token.type != "table_close", map(tokens.__getitem__, range(start, len(tokens)))
    ):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(_plain(re.sub(r"<br\s*/?>", " ", token.content)))
    return rows


def _table(outline: Outline, rows: list[list[str]], lines: list[str]) -> None:
    if rows[1:]:
        outline.write("\n\n")  # the header and its rule: each row has the column names
        outline.table(rows)
    else:
        outline.write("".join(lines))
