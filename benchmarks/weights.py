"""python -m benchmarks.weights DATA: fit the default ranking's weights, and judge each set by weights from the others.

The objective is nDCG@10 with smoothed ranks (Qin, Liu and Li, 2010), averaged over sets and models.
"""

import sys
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from twinseek import Auto
from twinseek.retrieval.auto import features
from twinseek.retrieval.features import RANGES, WEIGHTS
from twinseek.retrieval.options import Options

from .ranking import measure
from .sets import ENGLISH, GRANITE, MINILM, LabelledSet
from .tables import print_table

_TOP, _SOFTNESS, _PULL = 48, 0.03, 2e-4
_NEUTRAL = np.array([{"sparse": 0.11, "dense": 0.4}.get(name, 0.0) for name in WEIGHTS])  # z-scores alone


class Contests(NamedTuple):
    """A row for each relevant document among a query's first `_TOP`, against each of those."""

    leads: np.ndarray  # the others' features less its own
    fixed: np.ndarray  # what no weight changes: tiers, and padding
    gains: np.ndarray  # its grade over the query's ideal gain, over the number of queries


def contests(labelled, index):
    leads, fixed, gains = [], [], []
    queries = index.searcher.embedded(list(labelled.queries.values()), Options(per_document=1))
    for judged, (text, options) in zip(map(labelled.qrels.get, labelled.queries), queries, strict=True):
        with index.searcher.open(text, options) as search:
            ranking = [ranked for ranked, _ in zip(search.ranking(), range(_TOP), strict=False)]
            ranking = [ranked for ranked in ranking if ranked.block is ranking[0].block]
            grades = [judged.get(hit.id, 0) for hit in search.hits(ranking)]
        if any(grade > 0 for grade in grades):
            candidates, at, padding = ranking[0].block.candidates, [r.at for r in ranking], (0, _TOP - len(ranking))
            values = np.pad(np.column_stack(list(features(candidates).values()))[at], (padding, (0, 0)))
            tiers = np.zeros(len(at)) if candidates.tiers is None else candidates.tiers[at]
            ideal = sum(g / np.log2(rank) for rank, g in enumerate(sorted(judged.values(), reverse=True)[:10], 2))
            for place in np.flatnonzero(np.array(grades) > 0):
                leads.append(values - values[place])
                fixed.append(1e3 * (np.pad(tiers, padding, constant_values=-1) - tiers[place]))
                gains.append(grades[place] / ideal / len(labelled.queries))
    return Contests(*(np.array(column, np.float32) for column in (leads, fixed, gains)))


def fit(sets):
    leads, fixed, gains = map(np.concatenate, zip(*sets, strict=True))
    units = np.abs(leads[:, :20]).mean(axis=(0, 1))  # so that the optimiser and the pull treat all features alike

    def loss(scaled):
        margins = (leads @ (scaled / units).astype(np.float32) + fixed) / _SOFTNESS
        flat = 1 / np.sqrt(1 + margins**2)
        ranks = 0.5 + (0.5 + 0.5 * margins * flat).sum(axis=1)
        discounts, kept = 1 / np.log2(1 + ranks), 1 / (1 + np.exp((ranks - 11) / 2))
        worth = gains * kept * discounts / len(sets)
        slopes = worth * ((1 - kept) / 2 + discounts / ((1 + ranks) * np.log(2)))
        gradient = np.tensordot(slopes[:, None] * flat**3 / (2 * _SOFTNESS), leads) / units
        return 100 * (_PULL * scaled @ scaled - worth.sum()), 100 * (2 * _PULL * scaled + gradient)

    ranges = np.array([(RANGES | {"dense": (0.4, 0.4)}).get(name, (0, np.inf)) for name in WEIGHTS])
    best = minimize(loss, _NEUTRAL * units, jac=True, bounds=ranges * units[:, None], options={"maxiter": 60})
    return dict(zip(WEIGHTS, (best.x / units).tolist(), strict=True))


if __name__ == "__main__":
    models = sys.argv[2:] or [GRANITE, MINILM]
    sets = {name: LabelledSet(sys.argv[1], name) for name in ENGLISH}
    data = {(model, name): contests(sets[name], sets[name].index(model)) for model in models for name in sets}
    print_table("Weights from all sets", [fit(list(data.values()))])
    fusions = {name: Auto(weights=fit([each for key, each in data.items() if key[1] != name])) for name in sets}
    rows = []
    for model in models:
        row = {name: measure(sets[name], sets[name].index(model), {"fusion": fusions[name]})[0] for name in sets}
        rows.append({"": model, **row, "mean": fmean(row.values())})
    print_table("nDCG@10 with weights from the other sets", rows)
