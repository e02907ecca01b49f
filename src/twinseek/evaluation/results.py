"""What an evaluation found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import InvalidInput
from .differences import Difference, difference
from .kinds import KINDS, kind_of
from .labels import Labels
from .metrics import METRICS, metric_place
from .wording import caveats

RERANKED, RERANKER_ALONE = "reranked", "reranker alone"


class Curve(NamedTuple):
    """The mean metric against one setting, with a line for each fusion."""

    setting: str
    values: list[float]
    lines: dict[str, list[float]]


class Miss(NamedTuple):
    """A query on which the index's own search does badly."""

    query: str
    score: float
    best_system: str
    best_score: float
    relevant: list[str]
    found: list[str]


@dataclass(repr=False)
class Evaluation:
    """Print it for the tables and the verdict. Each dict's keys are the systems; arrays follow `labels.queries`."""

    labels: Labels
    k: int
    metric: str
    default: str  # the system that a plain search is
    rankings: dict[str, list[list[str]]]
    measures: dict[str, np.ndarray]  # a row of `Measures` for each query
    milliseconds: dict[str, float]  # the median for a query
    curves: list[Curve] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Evaluation of {len(self.measures)} systems on {len(self.labels.queries):,} queries>"

    def __str__(self) -> str:
        from .tables import as_text

        return as_text(self)

    @property
    def title(self) -> str:
        return f"{METRICS[self.metric]}@{self.k}"

    @cached_property
    def groups(self) -> dict[str, np.ndarray]:
        """The numbers of the queries of each kind and of each tag."""
        members: dict[str, list[int]] = {kind: [] for kind in KINDS}
        for number, query in enumerate(self.labels.queries):
            kinds = [] if set(query.tags) & set(KINDS) else [kind_of(query.text)]  # the user's word stands
            for group in (*kinds, *query.tags):
                members.setdefault(group, []).append(number)
        return {group: np.array(numbers) for group, numbers in members.items() if numbers}

    @property
    def verdict(self) -> list[str]:
        """In plain words: whether both channels are worth it here, and whether reranking is."""
        from .verdict import verdict

        return verdict(self)

    @property
    def notes(self) -> list[str]:
        """What to know before trusting the figures."""
        tuned = "If the index was tuned on these queries, its figures here are too high; tune gives a fair estimate."
        return caveats(self.labels) + [tuned] * (self.default == "tuned")

    def scores(self, system: str, metric: str | None = None, group: str | None = None) -> np.ndarray:
        """A score for each query, or for each of one kind or tag."""
        for name, known in ((system, self.measures), (group, [None, *self.groups])):
            if name not in known:
                raise InvalidInput(f"nothing is named {name!r:.60}; use one of {', '.join(map(repr, known)):.300}")
        scores = self.measures[system][:, metric_place(metric or self.metric)]
        return scores if group is None else scores[self.groups[group]]

    def mean(self, system: str, metric: str | None = None, group: str | None = None) -> float:
        return float(self.scores(system, metric, group).mean())

    def compare(self, system: str, baseline: str, metric: str | None = None, group: str | None = None) -> Difference:
        return difference(self.scores(system, metric, group), self.scores(baseline, metric, group))

    def worst(self, count: int = 10) -> list[Miss]:
        """The queries that score lowest, and among equals those that another system does best."""
        systems = list(self.measures)
        table = np.array([self.scores(system) for system in systems])
        own, best = self.scores(self.default), table.max(axis=0)
        return [
            Miss(
                self.labels.queries[at].text,
                own.item(at),
                systems[table[:, at].argmax()] if best[at] > own[at] else self.default,
                best.item(at),
                self.labels.queries[at].relevant,
                self.rankings[self.default][at],
            )
            for at in np.lexsort((-best, own))[:count].tolist()
            if own[at] < 1
        ]

    def to_dict(self) -> dict[str, Any]:
        """The form that `--json` prints."""
        return {
            "queries": len(self.labels.queries),
            "k": self.k,
            "metric": self.metric,
            "default": self.default,
            "generated": self.labels.generated,
            "missing": self.labels.missing,
            "systems": {system: self._system(system) for system in self.measures},
            "groups": {
                group: {"queries": len(numbers), "systems": {s: self._means(s, group) for s in self.measures}}
                for group, numbers in self.groups.items()
            },
            "worst": [miss._asdict() for miss in self.worst()],
            "curves": [curve._asdict() for curve in self.curves],
            "notes": self.notes,
            "verdict": self.verdict,
        }

    def _means(self, system: str, group: str | None = None) -> dict[str, Any]:
        return {metric: self.mean(system, metric, group) for metric in METRICS}

    def _system(self, system: str) -> dict[str, Any]:
        differences = {metric: self.compare(system, self.default, metric)._asdict() for metric in METRICS}
        return self._means(system) | {"milliseconds": self.milliseconds[system], "against_default": differences}
