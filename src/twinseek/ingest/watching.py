"""Wait for folders to change."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import watchfiles

_POLL_MILLISECONDS = 200
_RESCAN_SECONDS = 60  # network drives report no changes


def changes(roots: Sequence[Path], index: Path | None) -> Iterator[None]:
    """Yield at once, and then whenever a folder may have changed, also while the caller was busy."""
    while True:
        with suppress(FileNotFoundError):  # a folder went just as its watcher started
            yield from _next_change(roots, index and index.resolve())


def _next_change(roots: Sequence[Path], index: Path | None) -> Iterator[None]:
    """Start watching, yield, and end at a change. Each round has a new watcher, as builds replace whole folders."""

    def present() -> list[Path]:
        return [root.resolve() for root in roots if root.is_dir()]

    def matters(_: watchfiles.Change, changed: str) -> bool:
        return any(_concerns(root, Path(changed), index) for root in watched)

    watched = present()
    events = watchfiles.watch(
        *watched,
        watch_filter=matters,
        step=_POLL_MILLISECONDS,
        rust_timeout=_POLL_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    with closing(events):
        next(events)  # the watcher starts with its first wait
        yield
        deadline = time.monotonic() + _RESCAN_SECONDS
        while not next(events) and time.monotonic() < deadline and present() == watched:
            pass


def _concerns(root: Path, path: Path, index: Path | None) -> bool:
    if not path.is_relative_to(root) or (index and index.is_relative_to(root) and path.is_relative_to(index)):
        return False
    return not any(part.startswith(".") and part != ".gitignore" for part in path.parts[len(root.parts) :])
