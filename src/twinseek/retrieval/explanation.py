"""`Index.explain`: why each hit has its score, and where an expected document was lost."""

from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

from ..documents import as_ids
from .breakdown import Breakdown, break_down, term_names
from .losses import Verdict, trace
from .options import Options, check_page
from .search import Search
from .searcher import Searcher


@dataclass(slots=True)
class QueryTerm:
    """A scoped view leaves `passages` and `weight` as None: they tell of the whole index."""

    text: str
    role: str  # "word", or a piece of an identifier: "whole", "squashed", "part", "gram"…
    passages: int | None  # how many hold it
    weight: float | None  # the most that it can add to a sparse score


@dataclass(slots=True)
class Explanation:
    """`str()` gives the report that the command line prints."""

    query: str
    corrections: dict[str, str]  # each misspelt word, with the one that was searched
    terms: list[QueryTerm]
    hits: list[Breakdown]
    seconds: dict[str, float]  # of each stage
    expected: Verdict | None  # on the document that `id` names

    def to_dict(self) -> dict[str, Any]:
        """The form that the command line and the servers give."""
        return asdict(self)

    def __str__(self) -> str:
        from .report import report

        return "\n".join(report(self))


def explain(
    searcher: Searcher, query: str, id: str | None = None, *, k: int = 10, offset: int = 0, **options: Any
) -> Explanation:
    """Run the search that `Index.search` would, and take its scores apart."""
    check_page(k, offset)
    ids = [] if id is None else as_ids([id])
    with searcher.open(query, Options(**options)) as search:
        ranking = search.ranking()
        top = list(islice(ranking, offset + k))
        hits = search.hits(top[offset:])
        seconds = {"embed": 0.0} | search.seconds
        breakdowns = break_down(search, top[offset:], hits, offset + 1)
        return Explanation(
            search.text,
            search.corrections,
            _terms(search, breakdowns, scoped=searcher.scope is not None),
            breakdowns,
            seconds,
            trace(search, searcher.scope, ids[0], top, ranking, range(offset + 1, offset + k + 1)) if ids else None,
        )


def _terms(search: Search, hits: list[Breakdown], scoped: bool) -> list[QueryTerm]:
    """The terms of the query's own words, and those that join its words if a hit holds them."""
    words, query = search.words, search.words.query
    own, held = {term.id for unit in query.units for term in unit.terms}, {name for hit in hits for name in hit.terms}
    known = zip(words.statistics.frequencies.tolist(), words.weights.tolist(), strict=True)
    return [
        QueryTerm(name, term.role.name.lower(), *((None, None) if scoped else facts))
        for name, term, facts in zip(term_names(query), query.terms, known, strict=True)
        if term.id in own or name in held
    ]
