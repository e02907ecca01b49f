"""The keyword channel: corpus statistics, and the query by which the server's BM25 chooses passages."""

from collections.abc import Iterator

import numpy as np

from ..protocol import Keywords, Statistics
from .cluster import Cluster, Json
from .filtering import SERVER_CLAUSES, Translated
from .layout import spelt
from .searching import counting, search_many, total

_GROUP = 24
_COUNTS_AT_ONCE = 1000
_SPARE_CLAUSES = 4


def count_holders(cluster: Cluster, terms: np.ndarray) -> np.ndarray:
    """How many passages hold each term. The server's own statistics would count deleted ones, until it merges them."""
    words, counts = spelt(terms), np.zeros(len(terms), np.int64)
    asked = list(range(len(words)))
    if len(words) > 2 * _GROUP:  # mostly spellings to try, which occur nowhere: rule them out in groups
        groups = [asked[start : start + _GROUP] for start in range(0, len(asked), _GROUP)]
        probes = [counting({"terms": {"terms": [words[at] for at in group]}}, terminate_after=1) for group in groups]
        asked = [at for group, found in zip(groups, _totals(cluster, probes), strict=True) if found for at in group]
    counts[asked] = list(_totals(cluster, [counting({"term": {"terms": words[at]}}) for at in asked]))
    return counts


def _totals(cluster: Cluster, bodies: list[Json]) -> Iterator[int]:
    for start in range(0, len(bodies), _COUNTS_AT_ONCE):
        yield from map(total, search_many(cluster, bodies[start : start + _COUNTS_AT_ONCE]))


def keyword_query(keywords: Keywords, statistics: Statistics, where: Translated) -> Json:
    """The server multiplies each boost by an idf of its own, so the boost is the weight without that."""
    holders = statistics.frequencies
    boosts = keywords.weights / np.log(1 + (statistics.passages - holders + 0.5) / (holders + 0.5))
    words, room = spelt(keywords.terms), SERVER_CLAUSES - _SPARE_CLAUSES - where.clauses
    should: list[Json] = []
    lightest: list[str] = []
    for at in np.argsort(-(keywords.weights + keywords.bonuses), kind="stable").tolist():
        if len(should) + 2 > room:
            lightest.append(words[at])
            continue
        should.append({"term": {"terms": {"value": words[at], "boost": boosts.item(at)}}})
        if bonus := keywords.bonuses.item(at):
            should.append({"constant_score": {"filter": {"term": {"terms": words[at]}}, "boost": bonus}})
    if lightest:  # they share one clause, so that each still finds its passages
        should.append({"terms": {"terms": lightest, "boost": float(keywords.weights.min())}})
    return {"bool": {"should": should, "minimum_should_match": 1, "filter": where.queries}}
