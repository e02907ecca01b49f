"""Compare the channels, the fusions and reranking on judged queries."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InvalidInput
from ..retrieval.auto import Auto
from ..retrieval.candidates import DENSE, SPARSE
from ..retrieval.fusion import RRF, Fusion, Weighted
from ..retrieval.methods import METHODS
from ..retrieval.options import DEPTH, RERANK_WEIGHT
from ..retrieval.searcher import Searcher
from .choices import KEYWORDS, VECTORS, Choice, System, asked_for
from .experiment import Experiment
from .outputs import check_target, write_labels, write_runs
from .report import write_report
from .results import RERANKED, RERANKER_ALONE, Curve, Evaluation
from .trial import Ranking, Trial

ALPHAS = [step / 10 for step in range(11)]
RRF_KS = [1, 2, 5, 10, 20, 60, 120, 250]
DEPTHS = [10, 25, 50, 100, 200, 400]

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

    def try_all(trial: Trial) -> list[float]:
        for name, system in systems.items():
            rankings[name].append(trial.rank(system))
            measures[name].append(experiment.measures(trial, rankings[name][-1].ids))
        return experiment.scores(trial, swept)

    means = iter(np.mean(list(experiment.each(try_all)), axis=0).tolist())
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


def _systems(experiment: Experiment, fusions: Mapping[str, Fusion]) -> tuple[str, dict[str, System]]:
    """The name of the system that a plain search is, and all the systems."""
    tuned = experiment.tuned
    default, systems = SPARSE, {SPARSE: KEYWORDS}
    if experiment.has_vectors:
        default = "tuned" if "fusion" in tuned else Auto.method
        systems[DENSE] = VECTORS
        systems |= {name: asked_for(name) for name in sorted(METHODS, key=Auto.method.__eq__)}
        if "fusion" in tuned:
            systems[default] = Choice.from_data(tuned, experiment.analyzer).system
    if experiment.reranker:
        systems[RERANKED] = replace(systems[default], rerank_weight=tuned.get("rerank_weight", RERANK_WEIGHT))
        systems[RERANKER_ALONE] = replace(systems[default], rerank_weight=1.0)
    for name, fusion in fusions.items():
        if not experiment.has_vectors:
            raise InvalidInput("this index has no vectors, so there is nothing to fuse; leave fusions= out")
        if not isinstance(name, str) or name in (*systems, "tuned", RERANKED, RERANKER_ALONE):
            raise InvalidInput(f"{name!r:.60} cannot name a fusion; give a string that no other system has")
        systems[name] = asked_for(fusion)
    return default, {name: replace(system, depth=tuned.get("depth", DEPTH)) for name, system in systems.items()}


def _sweeps() -> list[Sweep]:
    methods = [Auto.method, RRF.method, Weighted.method]
    return [
        ("alpha", ALPHAS, {name: [asked_for(name, alpha) for alpha in ALPHAS] for name in methods}),
        ("RRF's k", RRF_KS, {RRF.method: [asked_for(RRF(k=k)) for k in RRF_KS]}),
        ("depth", DEPTHS, {name: [asked_for(name, depth=depth) for depth in DEPTHS] for name in methods}),
    ]
