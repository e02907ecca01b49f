"""Loads the models and the kernels, so that the first request is as quick as the rest."""

from collections.abc import Mapping
from typing import Any

from ..index import Index
from ..retrieval.reranking import choose_reranker, judge

_QUERIES = ("how is the weather forecasted in version 2.0?", "max_size", '"in the"')  # each takes another path


def warm(index: Index, defaults: Mapping[str, Any]) -> None:
    """It also tries the default options, so a fault in them shows before any request."""
    dimensions = index.info()["dimensions"]
    vector = [1.0] * dimensions if dimensions and not index.model else None
    for query in _QUERIES:
        for where in (None, {"warm": {"$ne": 1}}):
            index.search(query, **{**defaults, "rerank": None, "vector": vector, "where": where})
    if index.model:
        index.model.embed_queries(["warm"])
    if defaults.get("rerank"):
        judge(choose_reranker(defaults["rerank"]), "warm", ["warm"])
