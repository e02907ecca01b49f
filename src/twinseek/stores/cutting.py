"""The best of some passages that a snapshot has found, by the scores and ties that `Snapshot.top` defines."""

import numpy as np

from .protocol import Keywords, Snapshot


def best_by_terms(snapshot: Snapshot, rows: np.ndarray, keywords: Keywords, n: int) -> np.ndarray:
    if len(rows) <= n:
        return rows
    from ..analysis.occurrences import SLOT

    rows = np.sort(rows)
    occurrences = snapshot.occurrences(rows, keywords.terms)
    found, _, lengths = occurrences
    pairs, counts = np.unique(occurrences.passages() * len(keywords.terms) + found[:, SLOT], return_counts=True)
    passages, slots = np.divmod(pairs, len(keywords.terms))
    return _best(snapshot, rows, np.bincount(passages, keywords.shares(slots, counts, lengths[passages]), len(rows)), n)


def best_by_vector(snapshot: Snapshot, rows: np.ndarray, vector: np.ndarray, n: int) -> np.ndarray:
    if len(rows) <= n:
        return rows
    from ..vectors import cosines

    rows = np.sort(rows)
    return _best(snapshot, rows, cosines(snapshot.vectors(rows), vector), n)


def _best(snapshot: Snapshot, rows: np.ndarray, scores: np.ndarray, n: int) -> np.ndarray:
    return rows[np.lexsort((snapshot.order(rows), -scores))[:n]]
