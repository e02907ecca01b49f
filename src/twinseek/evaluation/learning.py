"""A learned fusion: the default ranker with its weights fitted to judged queries."""

from collections.abc import Sequence

import numpy as np

from ..retrieval.auto import Auto, features
from ..retrieval.fusion import HoldersFirst
from ..retrieval.hybrid import fuse
from ..retrieval.options import DEPTH
from .experiment import Experiment
from .fitting import Example, fit
from .trial import Trial

_DOCUMENTS = 50  # of each query: the rest hardly ever reach the top


def learn_fusions(experiment: Experiment, subsets: Sequence[np.ndarray]) -> list[Auto]:
    """A fusion for each subset of the queries, given as a mask."""
    found = {
        number: seen for number, trial in enumerate(experiment.trials("queries, learning")) if (seen := _seen(trial))
    }
    prior = Auto().weights_for({name: None for values, _ in found.values() for name in values})
    examples = {
        number: Example(np.column_stack([values.get(name, np.zeros(len(grades))) for name in prior]), grades)
        for number, (values, grades) in found.items()
    }
    fitted = (fit([examples[n] for n in examples if subset[n]], np.array([*prior.values()])) for subset in subsets)
    return [
        Auto(weights={name: float(f"{weight:.4g}") for name, weight in zip(prior, row, strict=True)}) for row in fitted
    ]


def _seen(trial: Trial) -> tuple[dict[str, np.ndarray], np.ndarray] | None:
    """The features and grades of the leading documents, each by its best passage; None if they teach nothing."""
    candidates = trial.candidates(DEPTH)
    if not len(candidates):
        return None
    order = fuse(candidates, HoldersFirst(Auto())).order
    best: dict[str, int] = {}
    for id, at in zip(trial.ids(candidates.keys[order]), order.tolist(), strict=True):
        best.setdefault(id, at)
    places = np.array([*best.values()][:_DOCUMENTS], int)
    grades = np.array([trial.query.grades.get(id, 0) for id in best][:_DOCUMENTS], float)
    if candidates.tiers is not None and grades.any():  # no weight moves a passage out of its tier
        rivals = candidates.tiers[places] == candidates.tiers[places[grades > 0]].max()
        places, grades = places[rivals], grades[rivals]
    if not len(grades) or grades.min() == grades.max():
        return None
    return {name: values[places] for name, values in features(candidates).items()}, grades
