"""Split documents into passages that fit the model's window."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ..documents import Document
from ..passages import HEADING_SEPARATOR, Citation, Passage, Section
from .cuts import CHARACTERS_PER_TOKEN, cut
from .tokens import CAUTIOUS, TYPICAL, Tokenizer

CHUNKER_VERSION = 1

_BLOCK_CHARACTERS = 16_384  # long texts are tokenized in blocks, which bounds the tokenizer's memory
_BLOCKS_AT_ONCE = 64


def chunk(documents: Sequence[Document], size: int, embedder: object | None) -> list[list[Passage]]:
    """Each document's passages. No passage's `content` has more than `size` tokens, unless it brings its own vector."""
    tokenizer = embedder if isinstance(embedder, Tokenizer) else TYPICAL if embedder is None else CAUTIOUS
    chunked = [_uncut(document) for document in documents]
    measured = [number for number, document in enumerate(documents) if document.vector is None]
    pieces = _fit([passage for number in measured for passage in chunked[number]], size, tokenizer)
    if not pieces:
        return chunked
    for number in measured:
        if any(id(passage) in pieces for passage in chunked[number]):
            passages = [piece for passage in chunked[number] for piece in pieces.get(id(passage), [passage])]
            chunked[number] = _with_whole_title(documents[number], passages, size, tokenizer)
    return chunked


def _uncut(document: Document) -> list[Passage]:
    """One passage for each section, or for the whole document."""
    text, title = document.text, document.title.strip()
    names = (title,) if title else ()
    if document.vector is not None:
        return [Passage(text, 0, title, names)]
    passages: list[Passage] = []

    def keep(start: int, end: int, heading: str, names: tuple[str, ...], citation: Citation | None) -> None:
        span = text[start:end]
        if body := span.strip():
            first = span.find(body[0])
            if citation and len(body) < len(span):
                (citation,) = _narrowed(citation, span, [(first, first + len(body))])
            passages.append(Passage(body, start + first, heading, names, citation))

    done = 0
    for section in document.sections:
        keep(done, section.start, title, (), None)
        keep(section.start, section.end, _heading(title, section, text), section.names, section.citation)
        done = section.end
    keep(done, len(text), title, () if passages else names, None)
    return passages if passages or not title else [Passage("", 0, title, names)]


def _heading(title: str, section: Section, text: str) -> str:
    """The heading path. It ends in any names that the text does not spell out: `os.open`, where that says `open`."""
    heading = HEADING_SEPARATOR.join(dict.fromkeys(filter(None, (title, *section.citation.headings))))
    start = " ".join(text[section.start : min(section.end, section.start + 2000)].split()) if section.names else ""
    unwritten = ", ".join(name for name in section.names if name not in start and name not in heading)
    return HEADING_SEPARATOR.join(filter(None, (heading, unwritten)))


def _fit(passages: list[Passage], size: int, tokenizer: Tokenizer, slack: int = 0) -> dict[int, list[Passage]]:
    """The pieces of each passage that is too long, by the passage's `id()`."""
    long = _too_long(passages, size, tokenizer)
    if not long:
        return {}
    headings = {heading: _shortened(heading, size // 2, tokenizer) for heading in set(map(_context, long))}
    pieces = {}
    for passage, offsets in zip(long, _offsets([passage.text for passage in long], tokenizer), strict=True):
        heading, cost = headings[_context(passage)]
        spans = list(cut(passage.text, offsets, max(1, size - cost - slack))) or [(0, 0)]
        citations = _narrowed(passage.citation, passage.text, spans) if passage.citation else [None] * len(spans)
        pieces[id(passage)] = [
            Passage(passage.text[start:end], passage.start + start, heading, () if start else passage.names, citation)
            for (start, end), citation in zip(spans, citations, strict=True)
        ]
    # A piece may tokenize differently on its own than within its text, so each is counted again.
    again = _fit(list(chain(*pieces.values())), size, tokenizer, 2 * slack + 2) if slack < size else {}
    return {key: [part for piece in cuts for part in again.get(id(piece), [piece])] for key, cuts in pieces.items()}


def _context(passage: Passage) -> str:
    """The heading for a passage's pieces. Those of a long definition carry its term."""
    if not passage.names or passage.names[-1] in passage.heading or not passage.citation:
        return passage.heading
    return HEADING_SEPARATOR.join(filter(None, (passage.heading, passage.names[-1])))


def _too_long(passages: list[Passage], size: int, tokenizer: Tokenizer) -> list[Passage]:
    long, unsure = [], []
    for passage in passages:
        length = len(passage.text) + len(passage.heading)
        if len(passage.text) > size * CHARACTERS_PER_TOKEN:
            long.append(passage)
        elif length + 2 > size or not passage.content.isascii():  # no ASCII character is more than one token
            unsure.append(passage)
    for first in range(0, len(unsure), 1024):
        batch = unsure[first : first + 1024]
        counts = tokenizer.count_tokens([passage.content for passage in batch])
        long += [passage for passage, count in zip(batch, counts, strict=True) if count > size]
    return long


def _offsets(texts: list[str], tokenizer: Tokenizer) -> Iterator[np.ndarray]:
    """The first character of each token, for each text."""

    def by_block() -> Iterator[np.ndarray]:
        blocks = (text[start : start + _BLOCK_CHARACTERS] for text in texts for start in starts(text))
        while batch := list(islice(blocks, _BLOCKS_AT_ONCE)):
            yield from tokenizer.token_offsets(batch)

    def starts(text: str) -> range:
        return range(0, max(1, len(text)), _BLOCK_CHARACTERS)

    offsets = by_block()
    for text in texts:
        yield np.concatenate([np.asarray(next(offsets), np.int64) + start for start in starts(text)])


def _shortened(heading: str, limit: int, tokenizer: Tokenizer) -> tuple[str, int]:
    """A heading of at most `limit` tokens, and its cost. The outermost headings go first, as they say least."""
    while heading:
        (offsets,) = tokenizer.token_offsets([heading + "\n"])
        if len(offsets) <= limit:
            return heading, len(offsets)
        _, _, inner = heading.partition(HEADING_SEPARATOR)
        heading = inner or heading[: min(len(heading) - 1, next(cut(heading, offsets, max(1, limit - 2)))[1])].rstrip()
    return "", 0


def _with_whole_title(document: Document, passages: list[Passage], size: int, tokenizer: Tokenizer) -> list[Passage]:
    """Where every heading had to be shortened, the title follows in passages of its own."""
    title = document.title.strip()
    if any(passage.heading.startswith(title) for passage in passages):
        return passages
    whole = Passage(title)
    parts = _fit([whole], size, tokenizer).get(id(whole), [whole])
    titles = [Passage("", len(document.text), part.text, (), passages[0].citation) for part in parts]
    titles[0].names = () if passages[0].text else passages[0].names
    return [passage for passage in passages if passage.text] + titles


def _narrowed(citation: Citation, text: str, spans: list[tuple[int, int]]) -> list[Citation]:
    """The citation of each span of a section. A range narrows if the text has one line for each of its members."""
    cited = citation.lines or citation.rows
    if not cited or cited[1] - cited[0] != text.count("\n", 0, len(text) - 1):
        return [citation] * len(spans)
    citations, line, counted = [], cited[0], 0
    for start, end in spans:
        first = line + text.count("\n", counted, start)
        line, counted = first + text.count("\n", start, end), end
        span = first, line
        citations.append(replace(citation, lines=span) if citation.lines else replace(citation, rows=span))
    return citations
