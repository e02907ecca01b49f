"""Measures of one ranking, as trec_eval defines them: gains are the grades, and a grade above 0 is relevant."""

from collections.abc import Mapping, Sequence
from math import log2
from typing import NamedTuple

from ..errors import InvalidInput


class Measures(NamedTuple):
    ndcg: float
    recall: float
    mrr: float
    map: float
    precision: float


METRICS = dict(zip(Measures._fields, ("nDCG", "recall", "MRR", "MAP", "P"), strict=True))  # each with its printed name


def measure(ranking: Sequence[str], grades: Mapping[str, int], k: int) -> Measures:
    """Every measure of the first `k` of these distinct ids."""
    found = [(rank, grade) for rank, id in enumerate(ranking[:k], 1) if (grade := grades.get(id, 0)) > 0]
    if not found:
        return Measures(0.0, 0.0, 0.0, 0.0, 0.0)
    best = sorted((grade for grade in grades.values() if grade > 0), reverse=True)
    return Measures(
        ndcg=_discounted(found) / _discounted(list(enumerate(best[:k], 1))),
        recall=len(found) / len(best),
        mrr=1 / found[0][0],
        map=sum(count / rank for count, (rank, _) in enumerate(found, 1)) / len(best),
        precision=len(found) / k,
    )


def metric_place(metric: str) -> int:
    """Where a metric stands among `Measures`."""
    if not isinstance(metric, str) or metric not in METRICS:
        raise InvalidInput(f"unknown metric {metric!r:.60}; use {', '.join(METRICS)}")
    return Measures._fields.index(metric)


def _discounted(graded: list[tuple[int, int]]) -> float:
    return sum(grade / log2(rank + 1) for rank, grade in graded)
