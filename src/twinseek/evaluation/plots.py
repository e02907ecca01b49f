"""The geometry of the report's plots. The template draws them as SVG."""

import math
from typing import NamedTuple

import numpy as np

from ..retrieval.candidates import DENSE, SPARSE
from .results import Curve, Evaluation
from .wording import shown

LEFT, RIGHT, TOP, BOTTOM = 44, 330, 8, 180  # of the area inside the axes
_MOST_BARS = 143


class Mark(NamedTuple):
    x: float
    y: float
    label: str


class Plot(NamedTuple):
    title: str
    axis: str
    x_ticks: list[Mark]
    y_ticks: list[Mark]
    lines: dict[str, list[Mark]]
    levels: dict[str, float]  # horizontal lines to compare with
    bars: list[Mark]
    zero: float = 0.0  # where the bars start
    bar_width: float = 0.0


class _Scale:
    """From scores to heights, over a range that ends on round numbers."""

    def __init__(self, scores: list[float]) -> None:
        step = next(step for step in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if np.ptp(scores) <= 5 * step)
        last = math.ceil(max(scores) / step - 1e-9)
        first = min(math.floor(min(scores) / step + 1e-9), last - 1)
        self._low, self._high = first * step, last * step
        self.ticks = [Mark(LEFT, self(n * step), f"{round(n * step, 3):g}") for n in range(first, last + 1)]

    def __call__(self, score: float) -> float:
        return round(BOTTOM - (score - self._low) / (self._high - self._low) * (BOTTOM - TOP), 1)


def curve_plot(evaluation: Evaluation, curve: Curve) -> Plot:
    levels = {f"{channel} alone": evaluation.mean(channel) for channel in (SPARSE, DENSE)}
    scale = _Scale([*levels.values(), *(score for line in curve.lines.values() for score in line)])
    places = np.log(curve.values) if min(curve.values) > 0 else np.array(curve.values)
    xs = np.interp(places, [places[0], places[-1]], [LEFT + 8, RIGHT - 8]).round(1).tolist()
    lines = {
        name: [
            Mark(x, scale(score), f"{name}, {curve.setting} {value:g}: {score:.3f}")
            for x, value, score in zip(xs, curve.values, line, strict=True)
        ]
        for name, line in curve.lines.items()
    }
    ticks = [Mark(x, BOTTOM, f"{value:g}") for x, value in zip(xs, curve.values, strict=True)]
    heights = {name: scale(level) for name, level in levels.items()}
    return Plot(f"{evaluation.title} against {curve.setting}", curve.setting, ticks, scale.ticks, lines, heights, [])


def difference_plot(evaluation: Evaluation, system: str, baseline: str) -> Plot:
    """A bar for each query, from the greatest gain to the greatest loss; of many queries, an even sample."""
    gains, change = evaluation.scores(system) - evaluation.scores(baseline), evaluation.compare(system, baseline)
    count = min(len(gains), _MOST_BARS)
    order = np.argsort(-gains, kind="stable")[np.linspace(0, len(gains) - 1, count).round().astype(int)]
    scale, width = _Scale([0.0, gains.min(), gains.max()]), (RIGHT - LEFT) / count
    bars = [
        Mark(round(LEFT + place * width, 1), scale(gains[at]), f"{gains[at]:+.3f} {shown(query.text, 200)}")
        for place, at in enumerate(order.tolist())
        if gains[at] and (query := evaluation.labels.queries[at])
    ]
    axis = (
        f"queries: {change.wins:,} better, {len(gains) - change.wins - change.losses:,} level, {change.losses:,} worse"
    )
    return Plot(f"{system} minus {baseline}", axis, [], scale.ticks, {}, {}, bars, scale(0), round(width * 0.9, 2))
