"""Patterns in the form of .gitignore, and the .gitignore files that govern a folder."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Globs:
    """As in Git, the last pattern that matches decides. A folder's path ends in a slash."""

    def __init__(self, patterns: Iterable[str]) -> None:
        forms, self._verdicts = [], []
        for pattern in reversed(list(patterns)):
            from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # slow to import, and often not needed

            with suppress(ValueError):  # Git passes over a malformed pattern too
                form, verdict = GitIgnoreSpecPattern.pattern_to_regex(pattern)
                if form:
                    forms.append(_whole(form))
                    self._verdicts.append(verdict)
        # One expression for all: a usual .gitignore has over a hundred patterns, and each file meets them all.
        self._any = re.compile("|".join(forms) or "(?!)", re.DOTALL)

    def verdict(self, path: str) -> bool | None:
        """True if a pattern matches this very path, False if a `!` pattern does, and None if none does."""
        match = self._any.fullmatch(path)
        return self._verdicts[match.lastindex - 1] if match and match.lastindex else None


def _whole(form: str) -> str:
    """pathspec's expressions find a part of a path. This one matches a whole path, and ends in its only group."""
    form = re.sub(r"\(\?P<\w+>", "(?:", form)
    return f"{'' if form.startswith('^') else '.*'}{form}{'.+' if form.endswith('/') else ''}()"


class IgnoreFile(NamedTuple):
    """A path within the synced folder becomes relative to this file by losing `below` and gaining `above`."""

    globs: Globs
    above: str = ""
    below: str = ""


def is_ignored(path: str, files: list[IgnoreFile]) -> bool:
    """`files` go from the outermost to the innermost, which has the last word."""
    for globs, above, below in reversed(files):
        if (verdict := globs.verdict(above + path[len(below) :])) is not None:
            return verdict
    return False


def ignore_file(file: Path, above: str = "", below: str = "") -> list[IgnoreFile]:
    """The file's patterns, if it exists."""
    if not file.is_file():
        return []
    data = file.read_bytes()
    text = data.decode("utf-16") if data[:2] == b"\xff\xfe" else os.fsdecode(data)  # PowerShell's `>` writes UTF-16
    return [IgnoreFile(Globs(text.removeprefix("\ufeff").splitlines()), above, below)]


def outer_ignore_files(root: Path) -> list[IgnoreFile]:
    """Those between the top of the Git repository that holds `root`, if there is one, and `root`."""
    root = root.resolve()
    files: list[IgnoreFile] = []
    for folder in (root, *root.parents):
        above = "".join(f"{part}/" for part in root.relative_to(folder).parts)
        if above:
            files = ignore_file(folder / ".gitignore", above) + files
        if os.path.lexists(folder / ".git"):
            return ignore_file(folder / ".git/info/exclude", above) + files
    return []
