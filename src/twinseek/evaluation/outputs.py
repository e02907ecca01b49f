"""The files that an evaluation writes: TREC runs and labels."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

import orjson

from ..errors import InvalidInput
from .labels import Labels
from .results import Evaluation

Target = str | os.PathLike[str]

_FIELD_BREAK = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")


def check_target(target: Target | None, what: str, suffixes: tuple[str, ...] = (), *, replace: bool = True) -> None:
    """Refuse, before the long work, a place that cannot be written. Without `suffixes` it is a folder."""
    if target is None:
        return
    path = Path(target)
    if suffixes and path.suffix.lower() not in suffixes:  # which also keeps a slip from overwriting an input
        raise InvalidInput(f"{target} cannot take {what}; give a file name that ends in {suffixes[0]}")
    if os.path.lexists(path) and not replace:
        raise InvalidInput(f"{target} exists, and {what} would overwrite it; give a new name")
    folder = next(place for place in [path, *path.absolute().parents][bool(suffixes) :] if os.path.lexists(place))
    if not (folder.is_dir() and os.access(folder, os.W_OK)) or (suffixes and os.path.isdir(path)):  # noqa: PTH112
        raise InvalidInput(f"{what} cannot be written to {target}; give another place")


def write_text(target: Target, parts: Iterable[str]) -> None:
    path = Path(target)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
            file.writelines(parts)
    except OSError as error:
        raise InvalidInput(f"{target} cannot be written: {error.strerror}; give another place") from None


def write_labels(labels: Labels, target: Target) -> None:
    write_text(target, (orjson.dumps(query.to_dict()).decode() + "\n" for query in labels.queries))


def write_runs(evaluation: Evaluation, folder: Target) -> None:
    """A run for each system, and the qrels in the same ids. Scores count down, as trec_eval sorts ties its own way."""
    queries = evaluation.labels.queries
    for system, rankings in evaluation.rankings.items():
        name = quote(system.replace(" ", "-"), safe="")
        lines = (
            f"{_field(query.id)} Q0 {_field(id)} {rank} {evaluation.k + 1 - rank} {name}\n"
            for query, ids in zip(queries, rankings, strict=True)
            for rank, id in enumerate(ids, 1)
        )
        write_text(Path(folder, f"{name}.run"), lines)
    judgements = (
        f"{_field(query.id)} 0 {_field(id)} {grade}\n" for query in queries for id, grade in query.grades.items()
    )
    write_text(Path(folder, "runs.qrels"), judgements)


def _field(id: str) -> str:
    return _FIELD_BREAK.sub(lambda found: quote(found[0]), id)
