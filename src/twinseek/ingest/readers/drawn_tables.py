"""Tables drawn in plain text: with a grid of `+---+`, or with columns under `=====  =====`."""

import re
from itertools import pairwise, takewhile

_GRID_RULE = re.compile(r"\+(?:[-=]+\+){2,}\n")
_COLUMN_RULE = re.compile(r"=+(?: +=+)+\n")
_PART_OF_RULE = re.compile(r"[-=+ ]*")

DrawnRow = tuple[list[str], int]
"""A row's cells, and the number of the line on which it starts."""


def drawn_table(lines: list[str], start: int) -> tuple[list[DrawnRow], int] | None:
    """The rows of the table that starts on this line, its header first, and the table's end."""
    top = lines[start].lstrip()
    if _GRID_RULE.fullmatch(top):
        rows, end = _grid(lines, start)
    elif _COLUMN_RULE.fullmatch(top):
        rows, end = _columns(lines, start)
    else:
        return None
    return (rows, end) if len(rows) > 1 else None


def _grid(lines: list[str], start: int) -> tuple[list[DrawnRow], int]:
    drawn = (lines[number].strip() for number in range(start, len(lines)))
    table = list(takewhile(lambda line: line.startswith(("+", "|")), drawn))
    corners = [at for at, mark in enumerate(table[0]) if mark == "+"]
    rules = [line for line in table if line[0] == "+"]
    line_by_line = len(rules) == 3 and "=" not in rules[1]  # as database clients print them
    rows: list[DrawnRow] = []
    for number, (above, line) in enumerate(pairwise(table), start + 1):
        if line[0] == "|":
            _enter(rows, _grid_cells(line, corners), number, above[0] == "+" or line_by_line)
    return rows, start + len(table)


def _grid_cells(line: str, corners: list[int]) -> list[str]:
    if line.count("|") == len(corners):  # also where wide characters shift the bars
        return line.split("|")[1:-1]
    cells, column = [""] * (len(corners) - 1), 0
    for place, (left, right) in enumerate(pairwise([*corners[:-1], len(line)])):
        if line[left : left + 1] in ("|", "+"):  # or else the cell to the left spans this column too
            column, left = place, left + 1
        cells[column] += line[left:right]
    return ["" if len(cell) > 2 and _PART_OF_RULE.fullmatch(cell) else cell.removesuffix("|") for cell in cells]


def _columns(lines: list[str], start: int) -> tuple[list[DrawnRow], int]:
    """It takes three rules: a table with two has no header, and one with fewer is none."""
    edges = [0, *(run.start() for run in re.finditer("=+", lines[start]))][2:]
    rows: list[DrawnRow] = []
    rules = 1
    for number in range(start + 1, len(lines)):
        line = lines[number]
        if _COLUMN_RULE.fullmatch(line.lstrip()):
            rules += 1
            if rules == 3 or lines[number + 1 : number + 2] in ([], ["\n"]):
                return rows if rules == 3 else [], number + 1
        elif line.strip(" -\n"):
            if any(line[edge - 1 : edge].strip() for edge in edges):  # the text does not keep to the columns
                break
            cells = [line[left:right] for left, right in pairwise([0, *edges, None])]
            _enter(rows, cells, number, not rows or (rules == 2 and (len(rows) == 1 or bool(cells[0].strip()))))
    return [], start


def _enter(rows: list[DrawnRow], cells: list[str], number: int, is_new: bool) -> None:
    """Start a row with these cells, or go on with the last one."""
    before, first = ([""] * len(cells), number) if is_new else rows.pop()
    rows.append(([" ".join(f"{old} {new}".split()) for old, new in zip(before, cells, strict=True)], first))
