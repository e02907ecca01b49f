"""Make an index mirror a folder."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath
from typing import Any, cast

from xxhash import xxh3_64_hexdigest

from ..documents import Document, check_id
from ..errors import InvalidInput
from ..metadata import encode
from ..progress import Progress, silent
from .folders import existing_folder, identify, storable
from .pipeline import Writer, batches
from .preparation import Entry
from .readers import READERS_VERSION, SCANNED_PAGES, read_document
from .stamps import Stamp
from .walking import Selection, walk

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LISTED_PAGES = 10


@dataclass(slots=True)
class SyncReport:
    """What a sync did or, in a dry run, would do. Paths are relative to the folder; a renamed file is in two lists."""

    folder: str  # the stored name, with which each id starts
    dry_run: bool = False
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    unchanged: int = 0
    failed: dict[str, str] = field(default_factory=dict)  # with the cause; an earlier version stays in the index
    skipped: dict[str, str] = field(default_factory=dict)  # with the reason; a skipped subfolder is one entry
    incomplete: dict[str, str] = field(default_factory=dict)  # added or updated, with the part that has no text
    passages: int = 0  # of the added and updated files
    embedded: int = 0  # those of them that needed a new vector

    def __str__(self) -> str:
        counts = f"{len(self.added):,} added, {len(self.updated):,} updated, {len(self.deleted):,} deleted, "
        parts = [counts + f"{self.unchanged:,} unchanged" + (f", {len(self.failed):,} failed" if self.failed else "")]
        if self.passages:
            embedded = f"embedded {self.embedded:,} of " if self.embedded else ""
            parts.append(f"{embedded}{self.passages:,} passage{'s' * (self.passages > 1)}")
        if reasons := sorted(Counter(self.skipped.values()).items()):
            parts.append("skipped " + ", ".join(f"{count:,} {reason}" for reason, count in reasons))
        return f"{self.folder}{' (dry run)' * self.dry_run}: {'; '.join(parts)}"


def sync_folder(
    writer: Writer,
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    include: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    metadata: Mapping[str, Any] | None = None,
    gitignore: bool = True,
    dry_run: bool = False,
    progress: Progress = silent,
) -> SyncReport:
    """Add, update and delete documents until they match the selected files. See docs/files.md."""
    root, selection, index = existing_folder(path), Selection(include, exclude, gitignore), writer.store.folder
    metadata = {} if metadata is None else metadata
    recipe = xxh3_64_hexdigest(encode(metadata), READERS_VERSION)
    listing = walk(root, selection, index)
    with writer.store.snapshot() as snapshot:
        folder = identify(root, listing.files, name, index, snapshot)
        stored = {id[len(folder.name) + 1 :]: Stamp.parse(stamp) for id, stamp in snapshot.stamps(folder.name).items()}
        report = SyncReport(folder.name, dry_run, failed=listing.unreadable, skipped=listing.skipped)
        stale = {
            path: status
            for path, status in listing.files.items()
            if path not in stored or not stored[path].holds(root, path, status, recipe)
        }
        report.unchanged = len(listing.files) - len(stale)
        new_ids = list(_ids(report, [path for path in stale if path not in stored]))
        for taken in snapshot.documents(new_ids):
            report.failed[taken.id[len(folder.name) + 1 :]] = (
                f"the id {taken.id!r} belongs to a document from `add`; delete that one, or give the folder a name"
            )
    if stored and not listing.files and folder.is_unmounted:
        raise InvalidInput(f"{root} is no longer mounted, so nothing was changed; mount it, or delete its documents")
    if stored and not listing.files and not any(map(selection.includes, stored)):
        raise InvalidInput(
            f"no file matches {', '.join(map(repr, selection.include))}, so nothing was changed; "
            "give each glob by itself, relative to the folder"
        )
    subfolders = tuple(path for path in listing.unreadable if path.endswith("/"))
    gone = stored.keys() - listing.files.keys() - listing.unreadable.keys()
    report.deleted = sorted(path for path in gone if not path.startswith(subfolders))

    done = 0

    def count(_: str, more: int, __: int | None) -> None:
        progress("files", done + more, len(stale))

    with writer.loading():
        for batch in batches(_entries(root, stale, recipe, metadata, report)):
            for entry in batch:
                path = cast(Document, entry.document).id[len(folder.name) + 1 :]
                (report.updated if path in stored else report.added).append(path)
            if not dry_run:
                written = writer.write(batch, revise=folder.register, progress=count)
                report.passages += written.passages
                report.embedded += written.embedded
            done += len(batch)
            count("files", 0, None)
        # Deleting comes last, so that a renamed file still finds its vectors.
        moved = folder.place != folder.stored_place and report.unchanged
        if not dry_run and (report.deleted or moved):
            writer.write((), delete_ids=list(_ids(report, report.deleted)), revise=folder.register)
    # A name that is not UTF-8 could be neither printed nor written as JSON.
    report.failed = {storable(path): cause for path, cause in report.failed.items()}
    report.skipped = {storable(path): reason for path, reason in report.skipped.items()}
    return report


def _ids(report: SyncReport, paths: list[str]) -> Iterator[str]:
    """The id of each path. A path that can have none is entered as failed."""
    for path in paths:
        try:
            check_id(id := f"{report.folder}/{path}")
        except InvalidInput:
            report.failed[path] = "its path is too long or is not UTF-8; rename it"
        else:
            yield id


def _entries(
    root: Path,
    files: dict[str, os.stat_result],
    recipe: str,
    metadata: Mapping[str, Any],
    report: SyncReport,
) -> Iterator[Entry]:
    """Read each file when its turn comes. One that cannot be used is entered as failed."""
    for path, status in files.items():
        if path not in report.failed:
            try:
                stamp, data = Stamp.read(root / path, status, recipe)
                document = read_document(data, path)
                document.id = f"{report.folder}/{path}"
                own = _file_metadata(report.folder, path, status)
                stated = {f"front_matter_{key}" if key in own else key: v for key, v in document.metadata.items()}
                document.metadata = {**stated, **own, **metadata}
                encode(document.metadata)  # front matter that the store would refuse must not fail the whole batch
            except InvalidInput as error:
                report.failed[path] = str(error)
            else:
                if own["type"] == "pdf" and (pages := stated.get(SCANNED_PAGES)):
                    listed = ", ".join(map(str, pages[:_LISTED_PAGES])) + ", …" * (len(pages) > _LISTED_PAGES)
                    report.incomplete[path] = f"pages with a picture and no text are left out ({listed}); run OCR on it"
                yield Entry(document, report.folder, str(stamp))


def _file_metadata(folder: str, path: str, status: os.stat_result) -> dict[str, Any]:
    modified = _EPOCH + timedelta(seconds=status.st_mtime_ns // 10**9)
    kind = PurePosixPath(path).suffix[1:].lower()
    return {"folder": folder, "path": path, "type": kind, "modified": modified.isoformat()}
