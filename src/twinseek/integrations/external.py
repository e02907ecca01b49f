"""What the retrievers over other engines share."""

from ..retrieval.options import check_count, check_query


def worth_asking(query: str, k: int) -> bool:
    """Check a search. As in an index, a query with no letter or digit finds nothing."""
    check_query(query)
    check_count("k", min(k, 1) if type(k) is int else k, 0)  # a `HybridRetriever` may ask for more than users can
    return k > 0 and any(map(str.isalnum, query))
