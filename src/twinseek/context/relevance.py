"""Whether anything that a search found is about its query."""

import numpy as np

from ..analysis.occurrences import SLOT
from ..analysis.words import Role
from ..retrieval.candidates import DENSE, Candidates
from ..retrieval.search import Search

MIN_SIMILARITY = {
    "ibm-granite/granite-embedding-small-english-r2": 0.80,
    "sentence-transformers/all-MiniLM-L6-v2": 0.30,
}
_COVERED = 0.6


def off_topic(search: Search, candidates: Candidates, min_similarity: float | None) -> str | None:
    """Why the candidates are not about the query, or None if they may be."""
    if min_similarity is None:
        min_similarity = MIN_SIMILARITY.get((search.snapshot.settings["model"] or {}).get("name", ""))
    if not min_similarity or search.vector is None or candidates.tiers is not None or search.words.query.required:
        return None
    best = float(candidates.channels[DENSE].scores.max())
    if best >= min_similarity or coverage(search, candidates) >= _COVERED:
        return None
    return (
        f"nothing in the index is about the question: the closest passage has a similarity of {best:.2f}, "
        f"below {min_similarity:.2f}, and none holds most of its words"
    )


def coverage(search: Search, candidates: Candidates) -> float:
    """The largest share of the query's words that one candidate holds. Rare words count for more."""
    words = search.words
    passages, _, frequencies = words.statistics
    weights = np.log(1 + (passages + 1) / (frequencies + 1))
    weights *= [term.role in (Role.WORD, Role.PART, Role.BIGRAM) for term in words.query.terms]
    if not weights.any():
        return 0.0
    found, ends, _ = search.snapshot.occurrences(np.sort(candidates.keys), words.ids)
    held = np.zeros((len(ends), len(weights)), bool)
    held[np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0)), found[:, SLOT]] = True
    return float((held @ weights).max() / weights.sum())
