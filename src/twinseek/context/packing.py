"""`Index.context`: the best evidence for a query that fits a budget."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, zip_longest
from numbers import Integral
from time import perf_counter
from typing import Any, Literal

import numpy as np

from .. import limits
from ..errors import InvalidInput
from ..models.binding import BoundModel
from ..retrieval.fusion import check_number
from ..retrieval.options import Options, check_count
from ..retrieval.passages import vectors_of
from ..retrieval.search import Ranked, Search
from ..retrieval.searcher import Searcher
from ..stores.records import StoredPassage
from . import tokens
from .budget import Budget
from .diversity import POOL, diversified
from .duplicates import Seen, news, resemblances
from .relevance import off_topic
from .sources import Piece, Source, source
from .terms import QueryTerms, Span

MAX_TOKENS = 1500
SECTION = "section"
Widening = int | Literal["section"]

_PASSAGES_AT_ONCE, _MOST_AT_ONCE = 8, 100
_LEAST_ROOM = 8  # tokens; less is not worth another passage
_MOST_MISSES = 2  # passages in a row of which nothing fits
_HALVED_ROOM = 120  # from this many tokens, a later passage's part leaves half the room to those after it
_MOST_SENTENCES = 64  # that are embedded to find a passage's best part


@dataclass(slots=True)
class Context:
    """Numbered sources, best first, as one text for a prompt. If there are none, `reason` says why."""

    text: str = ""
    sources: list[Source] = field(default_factory=list)
    reason: str | None = None
    tokens: int = 0  # of `text`, as they were counted against the budget
    seconds: dict[str, float] = field(default_factory=dict, compare=False)  # the search's stages, and "pack"

    def __bool__(self) -> bool:
        return bool(self.sources)

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        """The form that the command line and the servers give."""
        sources = [source.to_dict() for source in self.sources]
        return {"text": self.text, "sources": sources, "reason": self.reason, "tokens": self.tokens}


def build_context(
    searcher: Searcher,
    query: str,
    max_tokens: int = MAX_TOKENS,
    count_tokens: Callable[[str], int] | None = None,
    *,
    k: int | None = None,
    offset: int = 0,
    diversity: float = 0.0,
    widen: Widening = 0,
    deduplicate: bool = True,
    min_similarity: float | None = None,
    **options: Any,
) -> Context:
    """docs/context.md describes each option. The rest are those of `Index.search`."""
    k = limits.RESULTS if k is None else k
    _check(max_tokens, count_tokens, k, offset, diversity, widen, min_similarity)
    with searcher.open(query, Options(**options)) as search:
        ranking = islice(search.ranking(), offset, offset + k)
        first = next(ranking, None)
        seconds, start = search.seconds | {"fetch": 0.0}, perf_counter()
        if first is None:
            context = Context(reason=_no_hits(search))
        elif reason := off_topic(search, first.block.candidates, min_similarity):
            context = Context(reason=reason)
        else:
            budget = Budget(max_tokens, count_tokens or tokens.count_tokens)
            packer = _Packer(search, searcher.model, budget, widen, deduplicate)
            packer.fill(chain([first], ranking), diversity)
            seconds["fetch"] = packer.fetching
            text, runs, used = budget.settle()
            reason = None if runs else f"no part of a passage fits max_tokens={max_tokens}; raise it"
            context = Context(text, [source(n, run) for n, run in enumerate(runs, 1)], reason, int(used))
        context.seconds = seconds | {"pack": perf_counter() - start - seconds["fetch"]}
        return context


class _Packer:
    """Spends a budget on the hits of a search, in their order."""

    def __init__(self, search: Search, model: BoundModel, budget: Budget, widen: Widening, deduplicate: bool) -> None:
        self._search, self._snapshot, self._model = search, search.snapshot, model
        self._budget, self._widen, self._seen = budget, widen, Seen() if deduplicate else None
        self.fetching = 0.0  # seconds spent on reading hits, as any search does

    @cached_property
    def _terms(self) -> QueryTerms:
        return QueryTerms(self._search)

    def fill(self, ranking: Iterator[Ranked], diversity: float) -> None:
        budget, misses = self._budget, 0
        for piece in self._pieces(ranking, diversity):
            if piece.stored[:2] not in budget.pieces:  # else it came as a neighbour
                if not self._is_new(piece):
                    continue
                share = 0.5 if budget.pieces and budget.room >= _HALVED_ROOM else 1.0
                if not budget.add_best_part(piece, self._weigh, share):
                    misses += 1
                    if misses == _MOST_MISSES:
                        return
                    continue
                self._keep(piece)
            elif self._widen == SECTION:
                continue
            if self._widen and not piece.partial:
                for _ in zip_longest(self._widened(piece, 1), self._widened(piece, -1)):  # each side grows in turn
                    pass
            if budget.room < _LEAST_ROOM:
                return
            misses = 0

    def _pieces(self, ranking: Iterator[Ranked], diversity: float) -> Iterator[Piece]:
        if diversity:
            rows, pieces = self._fetch(ranking, POOL)
            if self._snapshot.settings["dimensions"]:
                vectors = vectors_of(self._snapshot, rows)
                similarities = vectors @ vectors.T
            else:
                similarities = resemblances(pieces)
            scores = np.array([piece.score for piece in pieces])
            yield from (pieces[at] for at in diversified(scores, similarities, diversity))
        fetched, size = 0, _PASSAGES_AT_ONCE
        while batch := self._fetch(ranking, size)[1]:
            yield from batch
            fetched += len(batch)  # the rest of the budget will take about as many for each token
            size = min(int(fetched * self._budget.room / max(self._budget.spent, 1)) + _MOST_MISSES, _MOST_AT_ONCE)

    def _fetch(self, ranking: Iterator[Ranked], count: int) -> tuple[np.ndarray, list[Piece]]:
        start, hits = perf_counter(), list(islice(ranking, count))
        rows = np.array([hit.row for hit in hits])
        stored = self._snapshot.passages(rows) if hits else []
        self.fetching += perf_counter() - start
        return rows, [Piece.whole(passage, hit.score) for passage, hit in zip(stored, hits, strict=True)]

    def _is_new(self, piece: Piece) -> bool:
        """Whether the piece adds anything. If it nearly repeats another, it is cut to what it adds."""
        if not piece.text.strip():
            return False
        if self._seen and (twin := self._seen.twin(piece)):
            if (span := news(piece, twin, self._terms)) != (0, len(piece.text)):
                twin.duplicates.append(piece.stored.id)
            if not span:
                return False
            piece.start, piece.end = span
        return True

    def _keep(self, piece: Piece) -> None:
        if self._seen:
            self._seen.keep(piece)

    def _weigh(self, text: str, spans: Sequence[Span]) -> Sequence[float]:
        """By the query's terms. A best passage that shares none was found by its meaning, so the model decides."""
        weights, search = self._terms.weigh(text, spans), self._search
        embedded = search.vector is not None and search.options.vector is None
        if any(weights) or self._budget.pieces or not embedded or len(spans) == 1:
            return weights
        size = -(-len(spans) // _MOST_SENTENCES)
        groups = [text[spans[at][0] : spans[at : at + size][-1][1]] for at in range(0, len(spans), size)]
        return (self._model.embed_documents(groups) @ search.vector).repeat(size)[: len(spans)].tolist()

    def _widened(self, hit: Piece, step: int) -> Iterator[None]:
        """Adds a passage on one side at each turn, until one is in another section, is a copy, or does not fit."""
        for stored in self._neighbours(*hit.stored[:2], step):
            piece = Piece.whole(stored, hit.score)
            if self._widen == SECTION and piece.section != hit.section:
                return
            if stored[:2] not in self._budget.pieces and piece.passage.text:
                twin = self._seen and self._seen.twin(piece)
                copied = twin and twin.stored.id != stored.id and not news(piece, twin, self._terms)
                if copied or not self._budget.add(piece):
                    return
                self._keep(piece)
            yield

    def _neighbours(self, id: str, position: int, step: int) -> Iterator[StoredPassage]:
        """Nearest first. Filters are on documents, so a hit's neighbours pass them too."""
        reach = limits.RESULTS if isinstance(self._widen, str) else self._widen
        positions = range(position + step, max(position + step * (reach + 1), -1), step)
        for at in range(0, len(positions), _PASSAGES_AT_ONCE):
            batch = positions[at : at + _PASSAGES_AT_ONCE]
            if not len(rows := self._snapshot.rows(id, range(min(batch), max(batch) + 1))):
                return
            yield from self._snapshot.passages(rows)[::step]


def _no_hits(search: Search) -> str:
    if not search.words.query.units and search.vector is None:
        return "the question has no word to search for"
    if not search.snapshot.count(search.where):
        return "the index is empty" if search.options.where is None else "no document passes the filter"
    if search.words.query.required:
        return "no passage holds the quoted phrase"
    return "the search found no passage for the question"


def _check(
    max_tokens: int, count_tokens: object, k: int, offset: int, diversity: float, widen: object, similarity: object
) -> None:
    if isinstance(max_tokens, bool) or not isinstance(max_tokens, Integral) or max_tokens < 0:
        raise InvalidInput(f"max_tokens must be a whole number that is not negative, not {max_tokens!r:.60}")
    if count_tokens is not None and not callable(count_tokens):
        raise InvalidInput(f"count_tokens must be a function from a text to a count, not {count_tokens!r:.60}")
    check_count("k", k, 1)
    check_count("offset", offset, 0)
    check_number("diversity", diversity, 1)
    if similarity is not None:
        check_number("min_similarity", similarity, 1)
    if widen != SECTION:
        if isinstance(widen, str):
            raise InvalidInput(f'widen takes a number of passages or "section", not {widen!r:.60}')
        check_count("widen", widen, 0)
