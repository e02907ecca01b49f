"""What the retrievers over other engines share."""

from ..models.protocols import clean_texts
from ..retrieval.options import check_count, check_query


def text_to_send(query: str, k: int) -> str:
    """Check a search. Empty if nothing can be found: as in an index, that takes a letter or a digit."""
    check_query(query)
    check_count("k", k, 0)
    return clean_texts([query])[0].replace("\0", " ") if k and any(map(str.isalnum, query)) else ""
