"""Fitting pieces of passages into a number of tokens, under any way of counting them."""

from collections.abc import Callable
from numbers import Real

from ..errors import InvalidInput
from .excerpts import Weigh, best_part
from .sources import SEPARATOR, Piece, marked, render, runs_of

_SHORTEST_PART = 40  # characters; only the first piece may be cut shorter
_SHORTEST_HEADING = 16
_CAUTION = 0.9  # tokens are not spread evenly over a heading, and it is cut only once


class Budget:
    """Pieces are priced one by one, which a counter need not agree with, so `settle` counts the whole again."""

    def __init__(self, max_tokens: int, count_tokens: Callable[[str], int]) -> None:
        self._max_tokens, self._count_tokens = max_tokens, count_tokens
        self.pieces: dict[tuple[str, int], Piece] = {}  # by id and position, in the order of their adding
        self._characters = 0  # of the pieces
        self._overhead = self._count("")  # a tokenizer may add special tokens to every text
        self.room = max_tokens - self._overhead
        self._margin = int(self._price(SEPARATOR) <= 0)  # such a counter may also round each piece down

    @property
    def spent(self) -> float:
        return self._max_tokens - self.room

    def add(self, piece: Piece) -> bool:
        """Add the piece if it fits as it is."""
        return self._take(piece, self._cost(piece), self.room)

    def add_best_part(self, piece: Piece, weigh: Weigh, share: float) -> bool:
        """Add the piece if it fits, or else cut it to its best part within this share of the room."""
        cost = (
            (piece.end - piece.start) * self.spent / self._characters
            if self.pieces and self.room < self.spent / 2
            else 0
        )
        # Counting may be slow, so towards the end a piece that is far too long at the rate so far is not counted.
        if cost <= 3 * max(self.room, 0) and self._take(piece, cost := self._cost(piece), self.room):
            return True
        within, room = (piece.start, piece.end), self.room * share
        label = self._price(piece.heading)
        if label > room / 2 > 0 and not self.pieces:
            spare = max(room / 3, room - (cost - label))
            piece.heading = _shortened(piece.heading, int(_CAUTION * len(piece.heading) * spare / label), weigh)
            if self._take(piece, cost := self._cost(piece), room):
                return True
            label = self._price(piece.heading)
        label += self._price(f"{SEPARATOR}[{len(self.pieces) + 1}] … …" if self.pieces else "[1] …")
        length, caution = within[1] - within[0], 0.97
        while length := int(length * caution * max(room - label, 1) / max(cost - label, room - label, 1)):
            if self.pieces and (length < _SHORTEST_PART or room <= label):
                break
            piece.start, piece.end = best_part(piece.text, within, length, weigh)
            if piece.start < piece.end and self._take(piece, cost := self._cost(piece), room):
                return True
            length, caution = min(length, piece.end - piece.start) or length, caution * caution
        return False

    def settle(self) -> tuple[str, list[list[Piece]], float]:
        """The text of as many of the first pieces as truly fit, its runs, and its count."""
        pieces = list(self.pieces.values())
        settled: tuple[str, list[list[Piece]], float] = "", [], 0
        fitting, too_many, tried = 0, len(pieces) + 1, len(pieces)
        while tried > fitting:
            runs = runs_of(pieces[:tried])
            text = SEPARATOR.join([render(number, run) for number, run in enumerate(runs, 1)])
            if (tokens := self._count(text)) <= self._max_tokens:
                fitting, settled = tried, (text, runs, tokens)
            else:
                too_many = tried
            tried = tried - 1 if tried == len(pieces) else (fitting + too_many) // 2  # mostly, one less will do
        return settled

    def _take(self, piece: Piece, cost: float, room: float) -> bool:
        if cost <= room:
            self.pieces[piece.stored[:2]] = piece
            self.room -= cost
            self._characters += len(piece.heading) + piece.end - piece.start + len(f"{SEPARATOR}[1] ")
        return cost <= room

    def _cost(self, piece: Piece) -> float:
        if not self.pieces:
            return self._price(render(1, [piece]))
        id, position = piece.stored[:2]
        before, after = self.pieces.get((id, position - 1)), self.pieces.get((id, position + 1))
        if (before and before.runs_into(piece)) or (after and piece.runs_into(after)):
            text = marked(piece.text, piece.start, piece.end)
        else:
            text = render(len(self.pieces) + 1, [piece])
        return self._price(SEPARATOR + text) + self._margin

    def _price(self, text: str) -> float:
        return self._count(text) - self._overhead

    def _count(self, text: str) -> float:
        count = self._count_tokens(text)
        if (type(count) is not int and not isinstance(count, Real)) or not 0 <= count < float("inf"):
            raise InvalidInput(f"count_tokens must give a count, not {count!r:.60}; for a list of tokens, take its len")
        return count


def _shortened(heading: str, length: int, weigh: Weigh) -> str:
    if length < _SHORTEST_HEADING:
        return ""
    return marked(heading, *best_part(heading, (0, len(heading)), length - 2, weigh))
