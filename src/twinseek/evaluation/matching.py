"""From the names in labels to the ids of an index. A name is an id, the path of a synced file, or a list of such."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..errors import InvalidInput
from ..filters import Filter
from ..stores.protocol import Snapshot
from .labels import Labels

_IDS_AT_ONCE = 256
_SEPARATORS = "\n;|, "  # in the order in which they are tried

Path = tuple[str, ...]


def match_labels(labels: Labels, snapshot: Snapshot, where: Filter | None) -> Labels:
    """The labels in terms of ids. What names no document that passes the filter stays as it is, and is `missing`."""
    names = dict.fromkeys(name for query in labels.queries for name in query.grades)
    finder = _Finder(snapshot, where)
    finder.look_up(names)
    finder.look_up({part for name in names if name not in finder.ids for parts in _splits(name) for part in parts})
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
    ways = [list(filter(None, map(str.strip, bare.split(mark)))) for mark in _SEPARATORS if mark in bare]
    return ways or [[bare]]


def _path(name: str) -> Path:
    steps = re.split(r"[/\\]", unicodedata.normalize("NFC", name).casefold())
    return tuple(step for step in steps if step not in ("", ".", ".."))


class _Finder:
    def __init__(self, snapshot: Snapshot, where: Filter | None) -> None:
        self._snapshot, self._where = snapshot, where
        self.ids: dict[str, str] = {}  # by name
        self._files: dict[str, list[str]] | None = None  # ids of synced files, by the last step of their path

    def look_up(self, names: Collection[str]) -> None:
        self.ids |= {id: id for id in self._held(names)}
        self.ids |= {name: id for name in names if name not in self.ids and (id := self._file(name))}

    def meaning(self, name: str) -> list[str]:
        if name in self.ids:
            return [self.ids[name]]
        for parts in _splits(name):
            known = [part in self.ids for part in parts]
            spaced = parts == name.split() and len(parts) > 1 and "\n" not in name  # one name may well hold spaces
            if all(known) if spaced else any(known):
                return [self.ids.get(part, part) for part in parts]
        return [name]

    def _held(self, ids: Iterable[str]) -> list[str]:
        ids = list(ids)
        batches = (self._snapshot.documents(ids[at : at + _IDS_AT_ONCE]) for at in range(0, len(ids), _IDS_AT_ONCE))
        return [record.id for batch in batches for record in batch if record.passes(self._where)]

    def _file(self, name: str) -> str | None:
        """The synced file that a path means: from its folder, from above it, or by its last steps alone."""
        folders = self._snapshot.settings.get("folders", {})
        if self._files is None:
            self._files = defaultdict(list)
            for id in (id for folder in folders for id in self._snapshot.stamps(folder)):
                self._files[_path(id)[-1]].append(id)
        if not (path := _path(name)):
            return None

        def fit(id: str) -> tuple[int, bool]:
            own = _path(id)
            on_disk = _path(folders[id.partition("/")[0]]["path"]) + own[1:]
            as_written = name.replace("\\", "/").endswith(id.partition("/")[2])
            if path in (own, own[1:], on_disk):
                return 3, as_written
            return 2 if path[-len(own) :] == own else int(
                path in (own[-len(path) :], on_disk[-len(path) :])
            ), as_written

        fits = {id: fit(id) for id in self._files.get(path[-1], ())}
        held = self._held(id for id in fits if fits[id][0])
        if not held:
            return self._file(name.rpartition("#")[0]) if name.count("#") == 1 else None  # a citation's anchor
        first, *others = sorted(held, key=lambda id: (fits[id], id), reverse=True)
        if others and fits[others[0]] == fits[first]:
            raise InvalidInput(f"the label {name!r:.100} could be {others[0]!r} or {first!r}; write the whole id")
        return first
