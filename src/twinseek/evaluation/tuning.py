"""Choose the fusion, depth and rerank blend that suit judged queries, and keep them only if their gain is real."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InvalidInput
from ..retrieval.auto import Auto
from ..retrieval.fusion import RRF, Cascade, Weighted
from ..retrieval.methods import Method
from ..retrieval.options import DEPTH, RERANK_WEIGHT
from ..retrieval.searcher import Searcher
from ..stores.protocol import Change, Settings
from .choices import KEYWORDS, Choice, System
from .differences import difference
from .experiment import Experiment
from .folds import Folds
from .learning import learn_fusions, lesson_of
from .outcome import Finding, Tuning
from .trial import Trial

METHODS: list[Method] = [
    *(Auto(alpha=alpha) for alpha in (0.0, 0.3, 0.5, 0.9, 1.0)),
    *(RRF(k=k, alpha=alpha) for k in (2, 10, 60) for alpha in (0.3, 0.5, 0.7)),
    *(Weighted(alpha=alpha) for alpha in (0.1, 0.3, 0.5, 0.7, 0.9)),
    Cascade(),
]
DEPTHS = (25, 50, 200)
RERANK_WEIGHTS = (0.1, 0.2, 0.4, 0.5, 0.6, 0.8, 1.0)


def tune(
    searcher: Searcher,
    queries: Any = None,
    qrels: Any = None,
    *,
    reset: bool = False,
    dry_run: bool = False,
    remember: bool = True,
    adopt_generated: bool = False,
    **options: Any,
) -> Tuning:
    """See docs/evaluation.md. The other options are those of `Experiment`."""
    if reset:
        if queries is not None or qrels is not None or options.get("generate") or dry_run:
            raise InvalidInput("reset takes no queries and has no dry run; tune in a call of its own")
        return Tuning(previous=_store(searcher, None))
    experiment = Experiment(searcher, queries, qrels, **options)
    if not (experiment.has_vectors or experiment.reranker):
        raise InvalidInput("this index has no vectors, so there is no fusion to tune; only reranking could be")
    folds = Folds([query.text for query in experiment.queries])
    fusion, systems = None, [KEYWORDS] * len(folds.seen)
    if experiment.has_vectors:
        fusion, choices = _tune_fusion(experiment, folds, remember)
        systems = [(choice if fusion.is_real else Choice()).system for choice in choices]
    reranking = _tune_blend(experiment, folds, systems) if experiment.reranker else None

    real = [finding.settings for finding in (fusion, reranking) if finding and finding.is_real]
    settings = {name: value for each in real for name, value in each.items()}
    stored = bool(settings) and not dry_run and (adopt_generated or not experiment.labels.generated)
    if stored:
        _store(searcher, settings)
    return Tuning(experiment.labels, experiment.title, fusion, reranking, settings, stored, dry_run, experiment.tuned)


def _tune_fusion(experiment: Experiment, folds: Folds, remember: bool) -> tuple[Finding, list[Choice]]:
    """First the fusion, then its depth. Gives each fold's choice too."""

    def table(what: str, rivals: list[list[Choice]]) -> np.ndarray:
        return _table(experiment, folds, what, [[choice.system for choice in own] for own in rivals])

    lessons = list(experiment.each(lesson_of, "queries, learning", (DEPTH, *DEPTHS)))
    learned = learn_fusions(lessons, experiment, folds.seen, remember)
    rivals = [[own, Choice(), *map(Choice, METHODS)] for own in learned]
    choices, _ = folds.choose(rivals, fusions := table("fusions", rivals))
    rivals = [[choice, *(choice._replace(depth=depth) for depth in DEPTHS)] for choice in choices]
    choices, scores = folds.choose(rivals, table("depths", rivals))
    return _finding(choices[-1].to_data(), choices[-1] != Choice(), scores, fusions[:, 1]), choices


def _tune_blend(experiment: Experiment, folds: Folds, systems: Sequence[System]) -> Finding:
    weights = (RERANK_WEIGHT, *RERANK_WEIGHTS)
    rivals = [[replace(system, rerank_weight=weight) for weight in weights] for system in systems]
    chosen, scores = folds.choose(rivals, table := _table(experiment, folds, "rerank weights", rivals))
    weight = chosen[-1].rerank_weight
    return _finding({"rerank_weight": weight}, weight != RERANK_WEIGHT, scores, table[:, 0])


def _table(experiment: Experiment, folds: Folds, what: str, rivals: list[list[System]]) -> np.ndarray:
    """Each query's score under each of its fold's rivals."""

    def scores(trial: Trial) -> list[float]:
        return experiment.scores(trial, rivals[fold_of[trial.query.id]])

    fold_of = dict(zip((query.id for query in experiment.queries), folds.of, strict=True))
    return np.array(list(experiment.each(scores, f"queries, trying {what}")))


def _finding(settings: dict[str, Any], differs: bool, scores: np.ndarray, default: np.ndarray) -> Finding:
    gain = difference(scores, default)
    return Finding(settings, float(default.mean()), float(scores.mean()), gain, differs and gain.is_gain)


def _store(searcher: Searcher, tuned: dict[str, Any] | None) -> dict[str, Any]:
    """Replace what the index is tuned to, and give what it was."""
    previous: dict[str, Any] = {}

    def revise(settings: Settings) -> Settings:
        previous.update(settings.get("tuned") or {})
        return settings | {"tuned": tuned}

    searcher.store.write(Change(revise=revise))
    return previous
