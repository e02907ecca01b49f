"""A learned fusion: the default ranker with its weights fitted to judged queries, and those queries as precedents."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import orjson

from ..analysis.analyzer import Analyzer
from ..retrieval.auto import Auto, features
from ..retrieval.features import RANGES, WEIGHTS
from ..retrieval.fusion import HoldersFirst
from ..retrieval.hybrid import fuse
from ..retrieval.options import DEPTH
from ..retrieval.precedents import PRECEDENTS, Precedents
from .choices import Choice
from .experiment import Experiment
from .fitting import Example, fit
from .labels import JudgedQuery
from .trial import Trial

PRECEDENT_BYTES = 256_000  # every search reads the settings that hold them
_DOCUMENTS = 50  # of each query: the rest hardly ever reach the top
_RANGES = RANGES | {PRECEDENTS: (0.0, np.inf)}  # below 0, a judged answer would sink when its own query is asked


class Lesson(NamedTuple):
    """A query's leading documents, each by its best passage."""

    text: str
    ids: list[str]
    features: dict[str, np.ndarray]
    grades: np.ndarray


def learn_fusions(
    lessons: Sequence[Lesson | None], experiment: Experiment, subsets: Sequence[np.ndarray], remember: bool
) -> list[Choice]:
    """A fusion for each subset of the queries, given as a mask."""
    missing, learned = set(experiment.labels.missing), []
    for subset in subsets:
        numbers = np.flatnonzero(subset).tolist()
        remembered = _remembered([experiment.queries[number] for number in numbers] if remember else [], missing)
        learned.append(_learn(list(filter(None, (lessons[n] for n in numbers))), remembered, experiment.analyzer))
    return learned


def _learn(lessons: list[Lesson], remembered: dict[str, list[str]], analyzer: Analyzer) -> Choice:
    precedents = Precedents(remembered, 0.0, analyzer)
    examples = [
        Example(np.column_stack([*map(values.__getitem__, WEIGHTS), precedents.votes(text, ids, as_new=True)]), grades)
        for text, ids, values, grades in lessons
    ]
    bounds = np.array([_RANGES.get(name, (-np.inf, np.inf)) for name in (*WEIGHTS, PRECEDENTS)])
    *weights, vote = (float(f"{weight:.4g}") for weight in fit(examples, np.array([*WEIGHTS.values(), 0.0]), bounds))
    precedents.weight = vote
    return Choice(Auto(weights=dict(zip(WEIGHTS, weights, strict=True))), precedents if vote else None)


def _remembered(queries: list[JudgedQuery], missing: set[str]) -> dict[str, list[str]]:
    """Each query's relevant documents. If not all fit, the last ones do, which in a growing file are the newest."""
    answers: dict[str, list[str]] = {}
    for query in reversed(queries):
        if ids := set(query.relevant) - missing:
            answers[query.text] = sorted(ids.union(answers.get(query.text, ())))
    sizes = accumulate(len(orjson.dumps(entry)) for entry in answers.items())
    return {text: ids for (text, ids), size in zip(answers.items(), sizes, strict=True) if size <= PRECEDENT_BYTES}


def lesson_of(trial: Trial) -> Lesson | None:
    """None if no weights could change how this query scores."""
    if (candidates := trial.candidates(DEPTH)).evidence is None:
        return None
    order = fuse(candidates, HoldersFirst(Auto())).order
    best: dict[str, int] = {}
    for id, at in zip(trial.ids(candidates.keys[order]), order.tolist(), strict=True):
        best.setdefault(id, at)
    ids, grade_of = [*best][:_DOCUMENTS], trial.query.grades.get
    if (tiers := candidates.tiers) is not None:  # no weight moves a passage out of its tier
        tier = next((tiers[best[id]] for id in ids if grade_of(id)), None)
        ids = [id for id in ids if tiers[best[id]] == tier]
    if len(set(grades := [grade_of(id, 0) for id in ids])) < 2:
        return None
    values = {name: column[[best[id] for id in ids]] for name, column in features(candidates).items()}
    return Lesson(trial.query.text, ids, values, np.array(grades, float))
