"""What tuning found, and what it did about it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..retrieval.precedents import PRECEDENTS
from .differences import Difference
from .labels import Labels
from .tables import paragraphs
from .wording import caveats, queries


class Finding(NamedTuple):
    """The best settings, and how choosing that way did on queries that the choice had not seen."""

    settings: dict[str, Any]
    default: float
    tuned: float
    gain: Difference
    is_real: bool

    def __str__(self) -> str:
        figures = f"{self.default:.3f} by default, {self.tuned:.3f} tuned: {self.gain}"
        counts = f"{self.gain.wins:,} better, {self.gain.losses:,} worse"
        judgement = f"A real gain, with {_described(self.settings)}" if self.is_real else "No clear gain"
        return f"{figures}, {counts}. {judgement}."


@dataclass(repr=False)
class Tuning:
    """Print it for the outcome in words. After a reset, only `previous` is set."""

    labels: Labels | None = None
    metric: str = ""
    fusion: Finding | None = None  # against the shipped ranking
    reranking: Finding | None = None  # against the shipped blend
    settings: dict[str, Any] = field(default_factory=dict)  # those with a real gain
    stored: bool = False
    dry_run: bool = False
    previous: dict[str, Any] = field(default_factory=dict)  # what the index was tuned to before

    def __repr__(self) -> str:
        return f"<Tuning: {self.verdict}>"

    def __str__(self) -> str:
        if self.labels is None:
            return self.verdict
        title = f"{self.metric} on {queries(len(self.labels.queries))}, cross-validated, with 95% intervals"
        findings = {"Fusion": self.fusion, "Rerank blend": self.reranking}
        lines = [f"{name}: {finding}" for name, finding in findings.items() if finding]
        return paragraphs([title, *lines, *caveats(self.labels), self.verdict])

    @property
    def verdict(self) -> str:
        if self.labels is None:
            return "The index is back to the default ranking." if self.previous else "The index was not tuned."
        if self.stored:
            return f"Stored in the index{' over the earlier tuning' * bool(self.previous)}; tune --reset undoes it."
        kept = " The earlier tuning stays." * bool(self.previous)
        if not self.settings:
            return f"Nothing was stored: no gain stands out from chance. More judged queries may show one.{kept}"
        if self.dry_run:
            return f"Nothing was stored, as this is a dry run.{kept}"
        return f"Nothing was stored, as the queries are generated; --adopt-generated stores it all the same.{kept}"

    def to_dict(self) -> dict[str, Any]:
        """The form that `--json` prints."""
        findings = {"fusion": self.fusion, "reranking": self.reranking}
        return {
            "queries": len(self.labels.queries) if self.labels else 0,
            "metric": self.metric,
            **{name: found and found._asdict() | {"gain": found.gain._asdict()} for name, found in findings.items()},
            "settings": self.settings,
            "stored": self.stored,
            "notes": caveats(self.labels) if self.labels else [],
            "verdict": self.verdict,
        }


def _described(settings: dict[str, Any]) -> str:
    fusion = dict(settings.get("fusion", {}))
    method, weights = fusion.pop("method", None), fusion.pop("weights", None)
    numbers = {name.replace("_", " "): n for name, n in (fusion | settings).items() if isinstance(n, int | float)}
    parts = [f"{method} with {len(weights)} learned weights" if weights else method]
    if PRECEDENTS in settings:
        parts.append(f"{queries(len(settings[PRECEDENTS]['queries']))} remembered")
    return ", ".join([*filter(None, parts), *(f"{name} {number:g}" for name, number in numbers.items())])
