"""From the names in labels to the ids of an index. A name is an id, the path of a synced file, or a list of such."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain

from .. import limits
from ..errors import InvalidInput
from ..filters import Filter
from ..stores.protocol import Snapshot
from .labels import Labels

_IDS_AT_ONCE = 256
_SEPARATORS = "\n;|, "  # in the order in which they are tried
_NUMBER = re.compile(r"([0-9]+|[1-9][0-9]{0,2}(?:[,. '’\xa0\u202f][0-9]{3})+)(?:\.00?)?").fullmatch
_ANCHORED = re.compile(r"[^#]+#[^#\s;|,]*").fullmatch  # as a citation writes a heading

Steps = tuple[str, ...]


def match_labels(labels: Labels, snapshot: Snapshot, where: Filter | None) -> Labels:
    """The labels in terms of ids. What names no document that passes the filter stays as it is, and is `missing`."""
    names = dict.fromkeys(name for query in labels.queries for name in query.grades)
    finder = _Finder(snapshot, where, names)
    meanings = {name: finder.meaning(name) for name in names}
    queries = [
        replace(query, grades={id: grade for name, grade in query.grades.items() for id in meanings[name]})
        for query in labels.queries
    ]
    present = set(finder.ids.values())
    relevant = [id for query in queries for id in query.relevant]
    if not relevant:
        raise InvalidInput("no document is judged relevant; give some a grade above 0")
    if present.isdisjoint(relevant):
        raise InvalidInput(
            f"the index holds none of the relevant documents, such as {relevant[0]!r:.100}; "
            "name them by the ids that search gives, or by their paths in a synced folder"
        )
    missing = dict.fromkeys(id for ids in meanings.values() for id in ids if id not in present)
    return replace(labels, queries=queries, missing=list(missing))


def _splits(name: str) -> list[list[str]]:
    """The ways to read a cell as a list, which may be written as in JSON or Python."""
    bare = name.strip()
    if bare[:1] + bare[-1:] == "[]":
        return [[part.strip().strip("\"'") for part in bare[1:-1].split(",") if part.strip()]]
    return [list(filter(None, map(str.strip, bare.split(mark)))) for mark in _SEPARATORS if mark in bare] or [[bare]]


def _plain_number(name: str) -> str:
    """An id that a spreadsheet has dressed as a number, without the dress."""
    number = _NUMBER(name)
    return re.sub(r"\D", "", number[1]) if number else name


def _steps(path: str) -> Steps:
    steps = re.split(r"[/\\]", unicodedata.normalize("NFC", path).casefold())
    return tuple(step for step in steps if step not in ("", ".", ".."))


class _Finder:
    def __init__(self, snapshot: Snapshot, where: Filter | None, names: Collection[str]) -> None:
        self._snapshot, self._where = snapshot, where
        self._folders = snapshot.settings.get("folders", {})
        self._exact = set(self._held(names))
        others = [name for name in names if name not in self._exact]
        forms = dict.fromkeys(form for name in others for form in chain([name, _plain_number(name)], *_splits(name)))
        self._exact |= set(self._held(forms))
        files = {form: id for form in forms if form not in self._exact and (id := self._file(form))}
        self.ids = {id: id for id in self._exact} | files  # by name

    def meaning(self, name: str) -> list[str]:
        if name in self._exact:
            return [name]
        lists = [parts for parts in _splits(name) if any(part in self.ids for part in parts)]
        whole = [parts for parts in lists if all(part in self.ids for part in parts)]
        if (number := _plain_number(name)) in self._exact:
            if whole:
                raise InvalidInput(f"the label {name!r} could be {number!r} or a list; give each id a row of its own")
            return [number]
        if name in self.ids and not whole:
            return [self.ids[name]]
        # One name may well hold spaces, so they divide a list only if every part is found.
        partly = (parts for parts in lists if parts != name.split(" ") or len(parts) == 1)
        return [self.ids.get(part, part) for part in next(chain(whole, partly), [name])]

    def _held(self, ids: Iterable[str]) -> list[str]:
        ids = [id for id in ids if id and len(id.encode()) <= limits.ID_BYTES]
        batches = (self._snapshot.documents(ids[at : at + _IDS_AT_ONCE]) for at in range(0, len(ids), _IDS_AT_ONCE))
        return [record.id for batch in batches for record in batch if record.passes(self._where)]

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        """The ids of synced files, by the last step of their paths."""
        files = defaultdict(list)
        for id in (id for folder in self._folders for id in self._snapshot.stamps(folder)):
            files[_steps(id)[-1]].append(id)
        return files

    def _file(self, name: str) -> str | None:
        """The synced file that a path means."""
        named = self._files.get(steps[-1], ()) if (steps := _steps(name)) else ()
        fits = {id: fit for id in named if (fit := self._fit(name, steps, id))[0]}
        if not (held := self._held(fits)):
            return self._file(name.partition("#")[0]) if _ANCHORED(name) else None
        *others, best = sorted(held, key=lambda id: (fits[id], id))
        if others and fits[others[-1]] == fits[best]:
            raise InvalidInput(f"the label {name!r:.100} could be {others[-1]!r} or {best!r}; write the whole id")
        return best

    def _fit(self, name: str, steps: Steps, id: str) -> tuple[int, bool]:
        """How well a path fits a file, from 0 for not at all, and whether its letter case does too."""
        folder, _, relative = id.partition("/")
        own, on_disk = _steps(id), _steps(f"{self._folders[folder]['path']}/{relative}")
        as_written = name.replace("\\", "/").endswith(relative)
        if steps in (own, own[1:], on_disk):
            return 3, as_written
        if steps[-len(own) :] == own and not set(";|\n") & set("".join(steps[: -len(own)])):  # from another machine
            return 2, as_written
        return int(steps in (own[-len(steps) :], on_disk[-len(steps) :])), as_written
