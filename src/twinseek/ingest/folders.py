"""Tell which of an index's synced folders a path is, also after a move, and name a new one."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..errors import InvalidInput, StoreError
from ..stores.protocol import Settings, Snapshot
from .stamps import Stamp

Place = dict[str, str | bool | None]
"""Where a folder was last synced from: its `path`, the way to it `from_index`, and whether it was `mounted` there."""


@dataclass(frozen=True, slots=True)
class Folder:
    name: str
    place: Place
    stored_place: Place | None

    @property
    def is_unmounted(self) -> bool:
        """Whether a drive was mounted here, and is no longer."""
        return bool(self.stored_place and self.stored_place.get("mounted") and not self.place["mounted"])

    def register(self, settings: Settings) -> Settings:
        """The settings with this folder in them. It runs in each commit, so two new folders cannot share a name."""
        folders = settings.get("folders", {})
        if folders.get(self.name) not in (self.stored_place, self.place):
            raise StoreError(f"another folder was just synced as {self.name!r}; run sync again")
        return settings | {"folders": folders | {self.name: self.place}}


def existing_folder(path: str | os.PathLike[str]) -> Path:
    """The absolute path. Links stay in it, so that a link to the current release remains one folder."""
    if not os.fspath(path):
        raise InvalidInput("the folder's path is empty; write '.' for the current folder")
    root = Path(path).expanduser().absolute()
    try:
        os.scandir(root).close()
    except NotADirectoryError:
        raise InvalidInput(f"{path} is not a folder; sync the folder that holds it, and include its name") from None
    except OSError as error:
        raise InvalidInput(f"cannot list {path}: {error.strerror}; nothing was changed") from None
    return root.resolve() if ".." in root.parts else root


def identify(root: Path, files: Collection[str], name: str | None, index: Path | None, snapshot: Snapshot) -> Folder:
    """The stored folder that `root` is, or a new one. `files` are the paths that `root` now holds."""
    here: Place = {"path": storable(root), "from_index": _way(index, root), "mounted": os.path.ismount(root.resolve())}
    known: dict[str, Place] = snapshot.settings.get("folders", {})

    def is_here(name: str) -> bool:
        path = known[name]["path"]
        return path == here["path"] or (is_present(name) and root.samefile(str(path)))

    def is_present(name: str) -> bool:
        return os.path.isdir(str(known[name]["path"]))  # noqa: PTH112  (this one never raises)

    def has_same_files(name: str) -> bool:
        stamps = {id[len(name) + 1 :]: stamp for id, stamp in snapshot.stamps(name).items()}
        shared = [path for path in stamps if path in files]
        if not shared or 2 * len(shared) < len(stamps):
            return False
        return 2 * sum(Stamp.parse(stamps[path]).has_content_of(root / path) for path in shared) >= len(stamps)

    def has_moved_here(name: str) -> bool:
        """Any two of three signs will do. One alone also fits an unmounted drive, a copy, or a moved index."""
        gone = not is_present(name)
        beside_index = here["from_index"] is not None and here["from_index"] == known[name]["from_index"]
        return (gone and beside_index) or ((gone or beside_index) and has_same_files(name))

    if name is None:
        names = sorted(known, key=lambda name: (known[name] != here, name != root.name, name))
        name = next(filter(is_here, names), None) or next(filter(has_moved_here, names), None)
        name = name or _free_name(root, lambda name: name in known and bool(snapshot.stamps(name)))
    elif not name.strip() or "/" in name:
        raise InvalidInput(f"{name!r} cannot name a folder; give a name that is not empty and has no slash")
    elif (
        name in known and is_present(name) and not is_here(name) and snapshot.stamps(name) and not has_same_files(name)
    ):
        raise InvalidInput(
            f"{name!r} is the name of another folder, {known[name]['path']}; "
            "choose another name, or first delete that folder's documents"
        )
    return Folder(name, here, known.get(name))


def _free_name(root: Path, is_taken: Callable[[str], bool]) -> str:
    base = storable(root.name) or "root"
    names = (f"{base}-{number}" if number > 1 else base for number in count(1))
    return next(name for name in names if not is_taken(name))


def _way(index: Path | None, root: Path) -> str | None:
    if index is None or index.anchor != root.anchor:  # no way leads from one Windows drive to another
        return None
    return storable(os.path.relpath(root.resolve(), index.resolve()).replace(os.sep, "/"))


def storable(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
