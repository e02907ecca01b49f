"""Compare the channels, the fusions and reranking on judged queries."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InvalidInput
from ..retrieval.auto import Auto
from ..retrieval.candidates import DENSE, SPARSE
from ..retrieval.fusion import RRF, Fusion, HoldersFirst, Single, Weighted
from ..retrieval.methods import METHODS, Method, choose_fusion, from_data
from ..retrieval.options import DEPTH, RERANK_WEIGHT
from ..retrieval.searcher import Searcher
from .experiment import Experiment
from .outputs import check_target, write_labels, write_runs
from .report import write_report
from .results import RERANKED, RERANKER_ALONE, Curve, Evaluation
from .trial import Ranking, System

ALPHAS = [step / 10 for step in range(11)]
RRF_KS = [1, 2, 5, 10, 20, 60, 120, 250]
DEPTHS = [10, 25, 50, 100, 200, 400]
KEYWORDS = System(HoldersFirst(Single(SPARSE)), DEPTH, SPARSE)

Sweep = tuple[str, list[Any], dict[str, list[System]]]
"""A setting, its values, and each fusion's system at each value."""


def evaluate(
    searcher: Searcher,
    queries: Any = None,
    qrels: Any = None,
    *,
    fusions: Mapping[str, Fusion] | None = None,
    report: str | os.PathLike[str] | None = None,
    runs: str | os.PathLike[str] | None = None,
    save_labels: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Evaluation:
    """See docs/evaluation.md. The other options are those of `Experiment`."""
    check_target(report, "the report", (".html", ".htm"))
    check_target(save_labels, "the labels", (".jsonl",), replace=False)
    check_target(runs, "the runs")
    experiment = Experiment(searcher, queries, qrels, **options)
    if save_labels is not None:
        write_labels(experiment.labels, save_labels)
    default, systems = _systems(experiment, fusions or {})
    sweeps = _sweeps() if report is not None and experiment.has_vectors else []
    swept = [system for _, _, lines in sweeps for line in lines.values() for system in line]

    rankings: dict[str, list[Ranking]] = {name: [] for name in systems}
    measures: dict[str, list[Any]] = {name: [] for name in systems}
    totals = np.zeros(len(swept))
    for trial in experiment.trials():
        for name, system in systems.items():
            rankings[name].append(trial.rank(system))
            measures[name].append(experiment.measures(trial, rankings[name][-1].ids))
        totals += experiment.scores(trial, swept)

    means = iter((totals / len(experiment.queries)).tolist())
    evaluation = Evaluation(
        experiment.labels,
        experiment.k,
        experiment.metric,
        default,
        {name: [ranking.ids for ranking in each] for name, each in rankings.items()},
        {name: np.array(rows) for name, rows in measures.items()},
        {name: 1000 * float(np.median([ranking.seconds for ranking in each])) for name, each in rankings.items()},
        [Curve(name, values, {n: [next(means) for _ in values] for n in lines}) for name, values, lines in sweeps],
    )
    if report is not None:
        write_report(evaluation, report)
    if runs is not None:
        write_runs(evaluation, runs)
    return evaluation


def as_default(method: Method, depth: int = DEPTH) -> System:
    """What a plain search does once an index is tuned to this."""
    return System(choose_fusion(None, None, method), depth)


def _named(fusion: str | Fusion, alpha: float | None = None, depth: int = DEPTH) -> System:
    return System(choose_fusion(fusion, alpha, Auto()), depth)


def _systems(experiment: Experiment, fusions: Mapping[str, Fusion]) -> tuple[str, dict[str, System]]:
    """The name of the system that a plain search is, and all the systems."""
    tuned = experiment.tuned
    default, systems = SPARSE, {SPARSE: KEYWORDS}
    if experiment.has_vectors:
        default = "tuned" if "fusion" in tuned else Auto.method
        systems[DENSE] = System(Single(DENSE), DEPTH, DENSE)
        systems |= {name: _named(name) for name in sorted(METHODS, key=Auto.method.__eq__)}
        if "fusion" in tuned:
            systems[default] = as_default(from_data(tuned["fusion"]), tuned.get("depth", DEPTH))
    if experiment.reranker:
        systems[RERANKED] = replace(systems[default], rerank_weight=tuned.get("rerank_weight", RERANK_WEIGHT))
        systems[RERANKER_ALONE] = replace(systems[default], rerank_weight=1.0)
    for name, fusion in fusions.items():
        if not experiment.has_vectors:
            raise InvalidInput("this index has no vectors, so there is nothing to fuse; leave fusions= out")
        if not isinstance(name, str) or name in (*systems, "tuned", RERANKED, RERANKER_ALONE):
            raise InvalidInput(f"{name!r:.60} cannot name a fusion; give a string that no other system has")
        systems[name] = _named(fusion)
    return default, systems


def _sweeps() -> list[Sweep]:
    methods = [Auto.method, RRF.method, Weighted.method]
    return [
        ("alpha", ALPHAS, {name: [_named(name, alpha) for alpha in ALPHAS] for name in methods}),
        ("RRF's k", RRF_KS, {RRF.method: [_named(RRF(k=k)) for k in RRF_KS]}),
        ("depth", DEPTHS, {name: [_named(name, depth=depth) for depth in DEPTHS] for name in methods}),
    ]
