"""The options of a search, checked once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..errors import InvalidInput
from ..filters import Where
from ..models import Reranker
from .fusion import Fusion, check_number

MODES = ("hybrid", "sparse", "dense")
DEPTH = 100
RERANK_DEPTH = 20
RERANK_WEIGHT = 0.3  # the default cross-encoder alone ranks worse than fusion does; docs/quality.md has the figures


@dataclass(slots=True, kw_only=True)
class Options:
    """See `Index.search`. None leaves the choice to the index: its tuned value, or else the shipped one."""

    where: Where | None = None
    mode: str = "hybrid"
    fusion: str | Fusion | None = None
    alpha: float | None = None
    depth: int | None = None
    vector: ArrayLike | None = None
    rerank: bool | str | Reranker | None = None
    rerank_weight: float | None = None
    rerank_depth: int = RERANK_DEPTH
    per_document: int | None = None

    def __post_init__(self) -> None:
        if self.mode not in MODES:
            raise InvalidInput(f"unknown mode {self.mode!r:.60}; use hybrid, sparse or dense")
        check_count("rerank_depth", self.rerank_depth, 1)
        if self.depth is not None:
            check_count("depth", self.depth, 1)
        if self.per_document is not None:
            check_count("per_document", self.per_document, 1)
        if self.rerank_weight is not None:
            check_number("rerank_weight", self.rerank_weight, 1)


def check_count(name: str, count: Any, least: int) -> None:
    if type(count) is not int and not isinstance(count, np.integer):
        raise InvalidInput(f"{name} must be a whole number, not {count!r:.60}")
    if count < least:
        raise InvalidInput(f"{name} must be at least {least}, not {count}")
    if count > limits.RESULTS:
        limits.enforce(int(count), limits.RESULTS, f"as {name}", "ask for fewer, or narrow the search with a filter")


def check_page(k: int, offset: int) -> None:
    check_count("k", k, 0)
    check_count("offset", offset, 0)
    limits.enforce(offset + k, limits.RESULTS, "hits (offset + k)", "narrow the search with a filter")


def check_query(query: object) -> None:
    if not isinstance(query, str):
        raise InvalidInput(f"a query is a string, not {type(query).__name__}; for several, use search_many")
    limits.enforce(len(query), limits.QUERY_CHARACTERS, "characters in the query", "search for a part of it")
