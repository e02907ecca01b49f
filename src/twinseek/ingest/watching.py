"""Wait for a folder to change."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import watchfiles

_POLL_SECONDS = 0.2
_RESCAN_SECONDS = 60  # network drives report no changes


def changes(root: Path, index: Path | None) -> Iterator[None]:
    """Yield at once, and then whenever `root` may have changed, also while the caller was busy."""
    index = index and index.resolve()
    while True:
        if root.is_dir():
            yield from _next_change(root.resolve(), index)
        else:
            yield
            while not root.is_dir():
                time.sleep(_POLL_SECONDS)


def _next_change(root: Path, index: Path | None) -> Iterator[None]:
    """Start watching, yield, and end at a change. Each round has a new watcher, as builds replace whole folders."""

    def matters(_: watchfiles.Change, changed: str) -> bool:
        path = Path(changed)
        hidden = any(part.startswith(".") and part != ".gitignore" for part in path.parts[len(root.parts) :])
        return not hidden and not (index and index != root and index.is_relative_to(root) and path.is_relative_to(index))

    events = watchfiles.watch(
        root,
        watch_filter=matters,
        step=int(_POLL_SECONDS * 1000),
        rust_timeout=int(_POLL_SECONDS * 1000),
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    with closing(events):
        next(events)  # the watcher starts with its first wait
        yield
        deadline = time.monotonic() + _RESCAN_SECONDS
        while not next(events) and time.monotonic() < deadline:
            pass
