"""An evaluation's tables, which the terminal and the report both show."""

import textwrap
from collections.abc import Iterable
from typing import NamedTuple

from rich.cells import cell_len

from .metrics import METRICS
from .results import Evaluation
from .wording import listed, queries, shown

_MOST_GROUPS = 30
_WIDTH = 110


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    words: tuple[int, ...] = (0,)  # the columns that are set to the left


def systems_table(evaluation: Evaluation) -> Table:
    default, rows = evaluation.default, []
    for system in evaluation.measures:
        change = evaluation.compare(system, default)
        compared = [
            f"{change} {'*' if change.is_gain or change.is_loss else ' '}",
            f"{change.wins:,}",
            f"{change.losses:,}",
        ]
        means = [f"{evaluation.mean(system, metric):.3f}" for metric in METRICS]
        latency = f"{evaluation.milliseconds[system]:,.1f}"
        rows.append([shown(system), *means, latency, *(["(default)  ", "", ""] if system == default else compared)])
    return Table(
        f"{queries(len(evaluation.labels.queries))}{', generated' * evaluation.labels.generated}, top {evaluation.k}"
        " (intervals are paired, 95%; * marks a clear difference)",
        ["system", *METRICS.values(), "ms", f"{METRICS[evaluation.metric]} against {default}  ", "wins", "losses"],
        rows,
    )


def groups_table(evaluation: Evaluation) -> Table:
    groups = evaluation.groups
    largest = set(sorted(groups, key=lambda group: -len(groups[group]))[:_MOST_GROUPS])
    rows = [
        [
            shown(group, 30),
            f"{len(numbers):,}",
            *(f"{evaluation.mean(s, group=group):.3f}" for s in evaluation.measures),
        ]
        for group, numbers in groups.items()
        if group in largest
    ]
    title = f"{evaluation.title} by kind of query" + f" (the largest of {len(groups):,})" * (len(groups) > len(rows))
    return Table(title, ["kind", "queries", *map(shown, evaluation.measures)], rows)


def worst_table(evaluation: Evaluation, count: int, width: int) -> Table:
    rows = [
        [
            shown(miss.query, width),
            f"{miss.score:.3f}",
            f"{shown(miss.best_system)} {miss.best_score:.3f}" if miss.best_score > miss.score else "",
            listed(miss.relevant, 1),
            listed(miss.found[:1]),
        ]
        for miss in evaluation.worst(count)
    ]
    header = ["query", METRICS[evaluation.metric], "better with", "relevant", "first hit"]
    return Table(f"Worst queries under {evaluation.default}", header, rows, (0, 2, 3, 4))


def as_text(evaluation: Evaluation) -> str:
    tables = [systems_table(evaluation), groups_table(evaluation), worst_table(evaluation, 5, 44)]
    blocks = [_aligned(table) for table in tables if table.rows]
    return "\n\n".join(filter(None, [*blocks, paragraphs(evaluation.notes), paragraphs(evaluation.verdict)]))


def paragraphs(sentences: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False) for text in sentences)


def _aligned(table: Table) -> str:
    rows = [table.header, *table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        room = " " * (widths[at] - cell_len(cell))
        return cell + room if at in table.words else room + cell

    return "\n".join([table.title, *("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows)])
