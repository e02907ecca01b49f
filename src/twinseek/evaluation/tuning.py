"""Choose the fusion, depth and rerank blend that suit judged queries, and keep them only if their gain is real."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import InvalidInput
from ..retrieval.auto import Auto
from ..retrieval.fusion import RRF, Cascade, Weighted
from ..retrieval.methods import Method, to_data
from ..retrieval.options import DEPTH, RERANK_WEIGHT
from ..retrieval.searcher import Searcher
from ..stores.protocol import Change, Settings
from .comparison import KEYWORDS, as_default
from .differences import difference
from .experiment import Experiment
from .learning import learn_fusions
from .outcome import Finding, Tuning
from .trial import System

FOLDS = 5
METHODS: list[Method] = [
    *(Auto(alpha=alpha) for alpha in (0.3, 0.5, 0.7, 0.9)),
    *(RRF(k=k, alpha=alpha) for k in (2, 10, 60) for alpha in (0.3, 0.5, 0.7)),
    *(Weighted(alpha=alpha) for alpha in (0.1, 0.3, 0.5, 0.7, 0.9)),
    Cascade(),
]
DEPTHS = (25, 50, 200)
RERANK_WEIGHTS = (0.1, 0.2, 0.4, 0.5, 0.6, 0.8, 1.0)


class Choice(NamedTuple):
    method: Method = Auto()
    depth: int = DEPTH
    rerank_weight: float | None = None  # None: no reranking


class Selection(NamedTuple):
    choices: list[Choice]  # for each fold, made without its queries; last, the one made with all
    scores: np.ndarray  # of each query under its fold's choice
    table: np.ndarray  # of each query under each alternative


def tune(
    searcher: Searcher,
    queries: Any = None,
    qrels: Any = None,
    *,
    reset: bool = False,
    dry_run: bool = False,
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
    folds = _folds([query.text for query in experiment.queries])
    settings: dict[str, Any] = {}
    choices, fusion, reranking = [Choice()] * (FOLDS + 1), None, None

    if experiment.has_vectors:
        learned = learn_fusions(experiment, [folds != fold for fold in range(FOLDS + 1)])
        methods = _select(
            experiment, folds, "fusions", [[Choice(own), Choice(), *map(Choice, METHODS)] for own in learned]
        )
        depths = _select(
            experiment, folds, "depths", _varied(methods.choices, lambda c: [c._replace(depth=d) for d in DEPTHS])
        )
        best = depths.choices[-1]
        fusion = _finding(
            depths.scores, methods.table[:, 1], best != Choice(), fusion=to_data(best.method), depth=best.depth
        )
        if fusion.is_real:
            choices, settings = depths.choices, dict(fusion.settings)

    if experiment.reranker:
        alternatives = [[c._replace(rerank_weight=w) for w in (RERANK_WEIGHT, *RERANK_WEIGHTS)] for c in choices]
        blends = _select(experiment, folds, "rerank weights", alternatives)
        weight = blends.choices[-1].rerank_weight
        reranking = _finding(blends.scores, blends.table[:, 0], weight != RERANK_WEIGHT, rerank_weight=weight)
        if reranking.is_real:
            settings |= reranking.settings

    stored = bool(settings) and not dry_run and (adopt_generated or not experiment.labels.generated)
    if stored:
        _store(searcher, settings)
    return Tuning(experiment.labels, experiment.title, fusion, reranking, settings, stored, dry_run, experiment.tuned)


def _folds(texts: Sequence[str]) -> np.ndarray:
    """The fold of each query, whatever their order. Repeats of a query share one, so that none is tested on itself."""
    distinct, places = np.unique(
        np.array([" ".join(text.casefold().split()) for text in texts], object), return_inverse=True
    )
    return (np.random.default_rng(0).permutation(len(distinct)) % FOLDS)[places]


def _varied(choices: list[Choice], vary: Callable[[Choice], list[Choice]]) -> list[list[Choice]]:
    return [[choice, *vary(choice)] for choice in choices]


def _select(experiment: Experiment, folds: np.ndarray, what: str, alternatives: list[list[Choice]]) -> Selection:
    """Choose among each fold's alternatives by the scores of the other folds' queries."""
    systems = [[_system(choice, experiment) for choice in own] for own in alternatives]
    table = experiment.table(f"queries, trying {what}", lambda number: systems[folds[number]])
    picks = np.array([_pick(table[folds != fold]) for fold in range(FOLDS + 1)])
    choices = [own[pick] for own, pick in zip(alternatives, picks, strict=True)]
    return Selection(choices, table[np.arange(len(table)), picks[folds]], table)


def _pick(table: np.ndarray) -> int:
    """The first alternative, unless another is clearly better: among many, the best mean is mostly luck."""
    changes = [difference(column, table[:, 0]) for column in table.T] if len(table) else []
    return max((at for at, change in enumerate(changes) if change.is_gain), key=lambda at: changes[at].low, default=0)


def _system(choice: Choice, experiment: Experiment) -> System:
    system = as_default(choice.method, choice.depth) if experiment.has_vectors else KEYWORDS
    return replace(system, rerank_weight=choice.rerank_weight)


def _finding(scores: np.ndarray, default: np.ndarray, differs: bool, **settings: Any) -> Finding:
    gain = difference(scores, default)
    return Finding(settings, float(default.mean()), float(scores.mean()), gain, differs and gain.is_gain)


def _store(searcher: Searcher, tuned: dict[str, Any] | None) -> dict[str, Any]:
    """Replace what the index is tuned to, and give what it was."""
    previous = {}

    def revise(settings: Settings) -> Settings:
        previous.update(settings.get("tuned") or {})
        return settings | {"tuned": tuned}

    searcher.store.write(Change(revise=revise))
    return previous
