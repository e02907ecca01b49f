"""Following one document through a search, to the stage at which it was lost."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile
from typing import Any

import numpy as np

from .. import filters, limits, metadata
from ..filters import Filter, Where
from ..stores.records import DocumentRecord
from .breakdown import Breakdown, break_down, term_shares
from .candidates import DENSE, SPARSE
from .search import Ranked, Search

_GROWTH = 10
_LONGEST_CLAUSE = 200  # characters that a reason quotes


@dataclass(slots=True)
class Verdict:
    """`lost_at` is None for a hit, or "index", "filter", "phrase", "terms", "depth", "rerank", "k" or "offset"."""

    id: str
    lost_at: str | None
    reason: str
    clause: dict[str, Any] | None = None  # of `where`: the one that the document fails
    shared_terms: list[str] = field(default_factory=list)  # of its best passage by keywords
    ranks: dict[str, int | None] = field(default_factory=dict)  # its best in each channel; None if not among 10,000
    passage: Breakdown | None = None  # its best, if it was ranked


def trace(
    search: Search, scope: Filter | None, id: str, top: list[Ranked], rest: Iterator[Ranked], shown: range
) -> Verdict:
    """`top` and `rest` are the ranking, and `shown` the ranks of its hits."""
    document = next((found for found in search.snapshot.documents([id]) if found.passes(scope)), None)
    if document is None:  # one outside the scope must look just like one that does not exist
        return Verdict(id, "index", "it is not indexed: no document has this id")
    if clause := _failed_clause(search.options.where or {}, document):
        quoted = json.dumps(clause, ensure_ascii=False, default=_plain)
        reason = f"it is filtered out by {quoted[:_LONGEST_CLAUSE]}{_own_value(clause, document)}"
        return Verdict(id, "filter", reason, json.loads(quoted))
    if not len(rows := np.sort(search.snapshot.rows(id))):
        return Verdict(id, "index", "it is stored, but has no text to search")
    if (phrase := search.words.query.required) and not len(rows := rows[search.words.holders(rows, phrase)]):
        return Verdict(id, "phrase", "it does not hold the quoted phrase, which a wholly quoted query requires")

    verdict = Verdict(id, None, "")
    if search.query.sparse and search.words.query.units:
        best = int(rows[search.words.evidence(rows).scores.argmax()])
        verdict.shared_terms = [name for name in term_shares(search, best) if not name.startswith("(")]
    verdict.ranks = _channel_ranks(search, rows, bool(verdict.shared_terms))
    if found := _best_ranked(top, rest, set(rows.tolist()), shown):
        rank, ranked = found
        [verdict.passage] = break_down(search, [ranked], search.hits([ranked]), rank)
    verdict.lost_at, verdict.reason = _outcome(search, verdict, found, shown)
    return verdict


def _failed_clause(where: Where, document: DocumentRecord) -> dict[str, Any] | None:
    """The smallest clause that alone keeps the document out."""
    for key, value in where.items():
        if document.passes(filters.parse({key: value})):
            continue
        if key == "$and":
            return next(filter(None, (_failed_clause(clause, document) for clause in value)))
        if not key.startswith("$") and isinstance(value, Mapping):
            clauses = ({key: {operator: operand}} for operator, operand in value.items())
            return next(clause for clause in clauses if not document.passes(filters.parse(clause)))
        return {key: value}
    return None


def _own_value(clause: dict[str, Any], document: DocumentRecord) -> str:
    [path], fields = clause, metadata.decode(document.metadata)
    if path in fields:
        return f"; its {path} is {json.dumps(fields[path], ensure_ascii=False, default=_plain)[:_LONGEST_CLAUSE]}"
    absent = not path.startswith("$") and document.passes(filters.parse({path: {"$exists": False}}))
    return f"; it has no {path}" if absent else ""


def _plain(value: Any) -> Any:
    """What JSON lacks of a filter's values: dates, NumPy's types and collections."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else list(value)


def _channel_ranks(search: Search, rows: np.ndarray, shares_terms: bool) -> dict[str, int | None]:
    """The best rank of these rows in each channel, from searches that go ever deeper."""
    used = {SPARSE: search.query.sparse, DENSE: search.vector is not None}
    ranks: dict[str, int | None] = {name: None for name in used if used[name]}
    wanted, depth = [name for name in ranks if name == DENSE or shares_terms], search.retriever.depth
    while wanted:
        candidates = search.retriever.gather(search.query, depth, search.where)
        own = np.isin(candidates.keys, rows)
        for name in wanted:
            ranks[name] = min(filter(None, candidates.channels[name].ranks[own].tolist()), default=None)
        if candidates.complete or depth >= limits.RESULTS:
            break
        wanted, depth = [name for name in wanted if not ranks[name]], min(depth * _GROWTH, limits.RESULTS)
    return ranks


def _best_ranked(top: list[Ranked], rest: Iterator[Ranked], rows: set[int], shown: range) -> tuple[int, Ranked] | None:
    """The first of the rows among the hits, or else among the candidates that the search had at hand."""
    top = top or list(islice(rest, 1))
    at_hand = chain(top, takewhile(lambda ranked: ranked.block is top[-1].block, rest))
    found = [(rank, ranked) for rank, ranked in enumerate(at_hand, 1) if ranked.row in rows]
    return min(found, key=lambda pair: pair[0] not in shown, default=None)


def _outcome(
    search: Search, verdict: Verdict, found: tuple[int, Ranked] | None, shown: range
) -> tuple[str | None, str]:
    channels = " and ".join(_standing(name, verdict) for name in (SPARSE, DENSE) if name in verdict.ranks)
    if found is None:
        if DENSE in verdict.ranks or verdict.shared_terms:
            return "depth", f"it is cut at depth={search.retriever.depth}: {channels}"
        return "terms", "it shares no term with the query, and this search uses no vectors"
    rank, ranked = found
    if rank in shown:
        return None, f"it is hit {rank}: {channels}"
    if rank < shown.start:
        return "offset", f"it ranks {rank}, which offset={shown.start - 1} passes over"
    if ranked.fused_rank < shown.stop:
        return "rerank", f"the reranker moved it from rank {ranked.fused_rank} to {rank}, past k={len(shown)}"
    return "k", f"it ranks {rank}, and is cut at k={len(shown)}: {channels}"


def _standing(channel: str, verdict: Verdict) -> str:
    if rank := verdict.ranks[channel]:
        return f"its {channel} rank is {rank:,}"
    if channel == SPARSE and not verdict.shared_terms:
        return "it shares no term with the query"
    return f"the {channel} channel does not find it among {limits.RESULTS:,}"
