"""An explanation as lines for people."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .breakdown import Breakdown, StageScore

if TYPE_CHECKING:
    from .explanation import Explanation, QueryTerm


def report(explanation: "Explanation") -> Iterator[str]:
    """Each line is one line, whatever the query and the documents hold."""
    lines = [f"Terms: {', '.join(map(_term, explanation.terms)) or 'none'}"]
    lines += [f"Searched for {right}: {wrong} occurs nowhere." for wrong, right in explanation.corrections.items()]
    lines.append("Time: " + ", ".join(f"{stage} {1000 * time:.2f} ms" for stage, time in explanation.seconds.items()))
    yield from map(_one_line, lines)
    for hit in explanation.hits:
        yield from _hit(hit)
    if not explanation.hits:
        yield from ("", "No hits.")
    if verdict := explanation.expected:
        if verdict.passage and verdict.lost_at:
            yield from _hit(verdict.passage)
        yield from ("", _one_line(f"{verdict.id}: {verdict.reason}."))


def _term(term: "QueryTerm") -> str:
    return term.text if term.passages is None else f"{term.text} (in {term.passages:,})"


def _hit(hit: Breakdown) -> Iterator[str]:
    parts = "  ".join(f"{part:+.4f} {name}" for name, part in hit.parts.items() if part)
    yield from ("", f"{hit.rank:>2}. {_one_line(hit.citation)}", f"    score   {hit.score:.4f} = {parts or 0}")
    yield from (f"    {name:<7} {_stage(stage)}" for name, stage in hit.stages.items())
    if hit.terms:
        yield "    terms   " + ", ".join(f"{name} {share:.3f}" for name, share in hit.terms.items())


def _stage(stage: StageScore) -> str:
    rank = f"rank {stage.rank}" if stage.rank else "not found"
    return f"{rank:<10} raw {stage.raw:.4f}" + ("" if stage.scaled is None else f"  scaled {stage.scaled:.4f}")


def _one_line(text: str) -> str:
    return " ".join(text.split())
