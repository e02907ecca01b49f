"""Find the files of a folder that are to be read."""

import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ..errors import InvalidInput
from .globs import Globs, IgnoreFile, ignore_file, is_ignored, outer_ignore_files
from .readers import reader_for


class Selection:
    """The caller's globs, which are relative to the folder, and whether .gitignore files count."""

    def __init__(self, include: str | Iterable[str], exclude: str | Iterable[str], gitignore: bool) -> None:
        self.gitignore = gitignore
        self.include = _patterns(include)
        self._include, self._exclude = Globs(self.include), Globs(_patterns(exclude))

    def excludes(self, path: str) -> bool:
        return bool(self._exclude.verdict(path))

    def includes(self, path: str) -> bool:
        """Whether there are no `include` globs, or one matches the file or a folder above it."""
        while self.include and (verdict := self._include.verdict(path)) is None:
            if not (path := path[: path.rfind("/", 0, -1) + 1]):
                return False
        return not self.include or bool(verdict)

    def names(self, name: str) -> bool:
        """Whether an `include` glob spells out this file's suffix or name, and so vouches that it is text."""
        ending = PurePosixPath(name).suffix or f"/{name}"
        return any(f"/{pattern}".endswith(ending) for pattern in self.include)


def _patterns(given: str | Iterable[str]) -> list[str]:
    patterns = (pattern.replace(os.sep, "/") for pattern in ([given] if isinstance(given, str) else given))
    return [pattern[1:] if pattern.startswith("./") else pattern for pattern in patterns]


@dataclass(slots=True)
class Listing:
    """Each path is relative to the folder. That of a subfolder ends in a slash."""

    files: dict[str, os.stat_result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # with the reason
    unreadable: dict[str, str] = field(default_factory=dict)  # with the cause


def walk(root: Path, selection: Selection, index: Path | None) -> Listing:
    """List `root`, leaving out the folder `index`. Raises if `root` itself cannot be listed."""
    listing = Listing()
    try:
        pending = _list(root, "", outer_ignore_files(root) if selection.gitignore else [], selection, index, listing)
    except OSError as error:
        raise InvalidInput(f"cannot list {error.filename or root}: {error.strerror}; nothing was changed") from None
    while pending:
        try:
            folder, ignores = pending.pop()
            pending += _list(root, folder, ignores, selection, index, listing)
        except OSError as error:
            listing.unreadable[folder] = f"it cannot be listed: {error.strerror}"
    listing.files = dict(sorted(listing.files.items()))
    return listing


def _list(
    root: Path, folder: str, ignores: list[IgnoreFile], selection: Selection, index: Path | None, listing: Listing
) -> list[tuple[str, list[IgnoreFile]]]:
    """Enter one folder's files in the listing, and give its subfolders."""
    with os.scandir(root / folder) as scan:
        entries = list(scan)
    if selection.gitignore:
        ignores = ignores + ignore_file(root / folder / ".gitignore", below=folder)
    subfolders = []
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        path = folder + entry.name + "/" * is_folder
        if entry.name.startswith((".", "~$")):  # the second is Office's lock file
            listing.skipped[path] = "hidden"
        elif selection.excludes(path) or not (is_folder or selection.includes(path)):
            listing.skipped[path] = "excluded"
        elif is_ignored(path, ignores):
            listing.skipped[path] = "in .gitignore"
        elif not (is_folder or entry.is_symlink() or reader_for(entry.name) or selection.names(entry.name)):
            listing.skipped[path] = "of an unknown type"
        else:
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError as error:
                listing.unreadable[path] = f"it cannot be read: {error.strerror}"
                continue
            if reason := _unfit(status):
                listing.skipped[path] = reason
            elif not is_folder:
                listing.files[path] = status
            elif not (index and index.samefile(entry)):
                subfolders.append((path, ignores))
    return subfolders


def _unfit(status: os.stat_result) -> str | None:
    # Only Windows has these two attributes. Its junctions are links that pass for folders.
    tag, attributes = getattr(status, "st_reparse_tag", 0), getattr(status, "st_file_attributes", 0)
    if stat.S_ISLNK(status.st_mode) or tag == getattr(stat, "IO_REPARSE_TAG_MOUNT_POINT", None):
        return "linked"
    if attributes & stat.FILE_ATTRIBUTE_HIDDEN:
        return "hidden"
    return None if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode) else "of an unknown type"
