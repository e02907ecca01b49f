"""Near-duplicates: finding a passage's twin, and what the passage says that its twin does not."""

import re

import numpy as np

from ..analysis.words import has_digit
from ..jit import kernel
from .excerpts import sentences, trimmed
from .sources import Piece
from .terms import QueryTerms, Span

RESEMBLANCE = 0.65  # the Jaccard index of two texts' shingles when one word in twelve differs
_BIN_BITS = 7
_EMPTY = 0xFFFFFFFF
_PUNCTUATION = "\"'()[]{}<>.,;:!?*_“”‘’«»"
_NEGATIONS = frozenset("no not never none nor cannot can't don't doesn't isn't aren't won't mustn't without".split())  # noqa: SIM905
_NUMBERS = frozenset(
    "one two three four five six seven eight nine ten eleven twelve fourteen fifteen twenty thirty forty fifty sixty "  # noqa: SIM905
    "ninety hundred thousand million once twice half".split()
)
# Up to three words that stand apart at either end of a text, as a copy's mark or date does.
_OPENING = re.compile(r"\A\s*(?:\S+ ){0,2}?\S*(?:[.:)\]]\s|\n)")
_CLOSING = re.compile(r"(?:(?<=[.!?])\s+|\n\s*|\s(?=[(\[]))(?:\S+ ){0,2}\S+\s*\Z")
_LONGEST_MARK = 80
_MOST_CHANGES = 64  # sentences; with more, a text counts as one of its own


class Seen:
    """The pieces that a context holds so far."""

    def __init__(self) -> None:
        self._pieces: list[Piece] = []
        self._sketched: Piece | None = None  # the one whose sketch is in the first free row
        self._sketches = np.empty((32, 1 << _BIN_BITS), np.uint32)

    def twin(self, piece: Piece) -> Piece | None:
        """The piece that most resembles this one, if any nearly repeats it."""
        self._sketched = piece
        at = _closest(_bytes(piece), self._sketches, len(self._pieces))
        return self._pieces[at] if at >= 0 else None

    def keep(self, piece: Piece) -> None:
        if piece is not self._sketched:
            _sketch(_bytes(piece), self._sketches[len(self._pieces)])
        self._pieces.append(piece)
        self._sketched = None
        if len(self._pieces) == len(self._sketches):
            self._sketches = np.concatenate([self._sketches, self._sketches])


def resemblances(pieces: list[Piece]) -> np.ndarray:
    """How much each piece resembles each other one, from 0 to 1."""
    sketches = np.empty((len(pieces), 1 << _BIN_BITS), np.uint32)
    for piece, sketch in zip(pieces, sketches, strict=True):
        _sketch(_bytes(piece), sketch)
    return _all_pairs(sketches)


def news(piece: Piece, twin: Piece, terms: QueryTerms) -> Span | None:
    """The span of the sentences in which a piece differs from its twin in substance, if there are any."""
    text, heading, other = piece.text, piece.passage.heading, twin.passage.heading
    if heading != other and (held := terms.held(heading) - terms.held(other)) and held - terms.held(twin.text):
        return 0, len(text)
    if text == twin.text or text.split() == twin.text.split():
        return None
    ours = {text[start:end].strip(): (start, end) for start, end in sentences(text, *_unmarked(text, terms))}
    theirs = dict.fromkeys(twin.text[start:end].strip() for start, end in sentences(twin.text, 0, len(twin.text)))
    changed = [sentence for sentence in ours if sentence not in theirs]
    if len(changed) > _MOST_CHANGES:
        return 0, len(text)
    replaced = [set(_words(sentence.lower())) for sentence in theirs if changed and sentence not in ours]
    if not (telling := sorted(ours[sentence] for sentence in changed if _tells(sentence, replaced, terms))):
        return None
    if heading != other and _tells(heading, [set(_words(other.lower()))], terms):
        return 0, len(text)  # of another product or version, so the shared sentences are its own too
    return trimmed(text, telling[0][0], telling[-1][1])


def _tells(sentence: str, replaced: list[set[str]], terms: QueryTerms) -> bool:
    """Whether a sentence changes a number, a name or a negation, or says something else on the query's subject."""
    words = _words(sentence)
    folded = set(map(str.lower, words))
    former = max(replaced, key=lambda old: len(old & folded), default=set())
    if not (revised := 2 * len(former & folded) >= len(folded)):
        former = set()
    if _NEGATIONS & (folded ^ former):
        return True
    new = [word for word in words if word.lower() not in former and word.lower() not in terms.stop_words]
    if any(has_digit(word) or word.lower() in _NUMBERS for word in new):
        return True
    if any(word[0].isupper() and (revised or word is not words[0]) for word in new):
        return True
    if terms.language == "en" and sentence[:1].isascii():  # in other languages, any word may be a negation
        return bool(terms.held(sentence if new and former - folded - terms.stop_words else " ".join(new)))
    return folded != former and bool(terms.held(sentence))


def _words(text: str) -> list[str]:
    return [word for raw in text.replace("’", "'").split() if (word := raw.strip(_PUNCTUATION))]


def _unmarked(text: str, terms: QueryTerms) -> Span:
    """The text between the marks at its ends. What holds a term of the query is no mark."""
    opening = _OPENING.match(text, 0, _LONGEST_MARK)
    start = opening.end() if opening and not terms.held(opening[0]) else 0
    closing = _CLOSING.search(text, max(start, len(text) - _LONGEST_MARK))
    end = closing.start() if closing and not terms.held(closing[0]) else len(text)
    return (start, end) if 2 * (end - start) > len(text) else (0, len(text))


def _bytes(piece: Piece) -> np.ndarray:
    return np.frombuffer(piece.text.lower().encode(), np.uint8)


@kernel
def _sketch(text: np.ndarray, sketch: np.ndarray) -> None:
    """One-permutation MinHash (Li, Owen and Zhang, 2012) of each run of eight letters or digits in UTF-8 text."""
    sketch[:] = _EMPTY
    shingle, letters = np.uint64(0), 0
    for at in range(len(text) + 1):
        byte = text[at] if at < len(text) else 0xC0  # one more character closes the last shingle
        if 0x80 <= byte < 0xC0:  # the bytes of a character share one byte of the shingle
            shingle = (shingle & ~np.uint64(0xFF)) | ((shingle * np.uint64(67) + np.uint64(byte)) & np.uint64(0xFF))
        elif byte >= 0xC0 or 0x61 <= byte <= 0x7A or 0x30 <= byte <= 0x39:
            if letters >= 8 or at == len(text):
                mixed = (shingle ^ (shingle >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
                cell = mixed >> np.uint64(64 - _BIN_BITS)
                sketch[cell] = min(sketch[cell], np.uint32((mixed >> np.uint64(24)) & np.uint64(_EMPTY - 1)))
            shingle, letters = (shingle << np.uint64(8)) | np.uint64(byte), letters + 1


@kernel
def _resemblance(one: np.ndarray, other: np.ndarray) -> float:
    equal = empty = 0
    for cell in range(len(one)):
        equal += one[cell] == other[cell]
        empty += (one[cell] & other[cell]) == _EMPTY
    return (equal - empty) / (len(one) - empty)


@kernel
def _all_pairs(sketches: np.ndarray) -> np.ndarray:
    pairs = np.empty((len(sketches), len(sketches)))
    for one, other in np.ndindex(pairs.shape):
        pairs[one, other] = _resemblance(sketches[one], sketches[other])
    return pairs


@kernel
def _closest(text: np.ndarray, sketches: np.ndarray, count: int) -> int:
    """Sketch the text into row `count`, and give the earlier row that is its twin, or -1."""
    _sketch(text, sketches[count])
    best, most = -1, RESEMBLANCE
    for row in range(count):
        resemblance = _resemblance(sketches[row], sketches[count])
        if resemblance > most:
            best, most = row, resemblance
    return best
