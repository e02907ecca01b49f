"""The embedded store: opening, snapshots, and the commit."""

import shutil
import sqlite3
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from ...analysis.lexicon import Lexicon
from ...errors import CorruptIndex, InvalidInput, StoreError, TwinseekError
from ...filters import Filter, all_of
from .. import refusals
from ..protocol import Change, Settings
from ..records import passes
from . import merging, tables
from .database import Database
from .segment_file import SegmentFile
from .snapshot import EmbeddedSnapshot

if TYPE_CHECKING:
    from .view import View

DATABASE = "twinseek.db"
_SCRATCH = "twinseek-staging"
_SYMPTOMS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, MemoryError)


class EmbeddedStore:
    def __init__(self, location: str, initial: Callable[[], Settings] | None, timeout: float) -> None:
        self.location, self.folder = location, Path(location).expanduser().absolute()
        self.scratch = self.folder / _SCRATCH
        self._view: View | None = None
        self._loading = threading.Lock()
        settings = None
        try:
            if not (self.folder / DATABASE).is_file():
                self._refuse_other_contents(creating=initial is not None)
                settings = initial and initial()  # first, so that a bad model name leaves no folder behind
                self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"cannot keep an index in {location}: {error.strerror}") from error
        self._database = Database(self.folder / DATABASE, timeout)
        try:
            if not self._is_ready():
                if initial is None:
                    raise refusals.not_found(location)
                self._create(settings or initial())
        except BaseException:
            self.close()
            raise

    @contextmanager
    def snapshot(self) -> Iterator[EmbeddedSnapshot]:
        with self._database.connection() as connection:
            connection.execute("BEGIN")
            try:
                yield EmbeddedSnapshot(connection, self._load_view)
            except _SYMPTOMS as error:
                self._blame_damage(error)
                raise
        if self._view and self._view.lost:
            self._restore_files()

    def write(self, change: Change) -> int:
        with self._commit() as before:
            connection = before.connection
            if change.revise:
                tables.write_settings(connection, change.revise(orjson.loads(orjson.dumps(before.settings))))
            doomed = {span for span, inside in _spans(connection, change.delete_ids, change.within) if inside}
            if change.delete_where and (where := all_of(change.delete_where, change.within)):
                query = "SELECT number, passages FROM documents WHERE number IN ({})"
                doomed.update(tables.select_in(connection, query, before.document_numbers(where)))
            tables.remove(connection, sorted(doomed))
            for batch in change.batches:
                replaced = _spans(connection, [document.id for document in batch.documents], change.within)
                if not all(inside for _, inside in replaced):
                    raise refusals.taken_outside_scope()
                tables.remove(connection, [span for span, _ in replaced])
                tables.insert(connection, batch)
            merging.maintain(connection, self.folder, change.lexicon(before.settings["language"]))
        return len(doomed)

    def compact(self) -> None:
        with self._commit() as before:
            merging.maintain(before.connection, self.folder, _lexicon(before), fully=True)
            [erased] = before.connection.execute("SELECT erased FROM state").fetchone()
        with self._database.connection() as connection:
            if erased:  # free pages still hold deleted text
                self._database.in_turn(connection, "VACUUM")
                query = f"UPDATE state SET erased = 0 WHERE generation = {before.generation + 1}"
                self._database.in_turn(connection, query)
            self._database.in_turn(connection, "PRAGMA wal_checkpoint(TRUNCATE)")

    def check(self, repair: bool = False) -> list[str]:
        from .checking import database_faults, segment_faults

        try:
            if repair:
                with self._commit() as before:
                    for statement in ("DELETE FROM segments", "DELETE FROM tombstones", "REINDEX"):
                        before.connection.execute(statement)
                    before.connection.execute("UPDATE state SET documents = (SELECT count(*) FROM documents)")
                    merging.maintain(before.connection, self.folder, _lexicon(before), fully=True)
            while True:
                with self._database.connection() as connection:
                    connection.execute("BEGIN")
                    snapshot = EmbeddedSnapshot(connection, self._load_view)
                    faults = database_faults(connection, snapshot.settings["dimensions"])
                    faults += segment_faults(connection, self.folder, _lexicon(snapshot))
                    entries = tables.segment_entries(connection)
                    connection.rollback()
                    # A merge by another writer removes files that this transaction still names.
                    if not faults or {e.name for e in entries} <= {e.name for e in tables.segment_entries(connection)}:
                        return faults
        except (CorruptIndex, *_SYMPTOMS) as fault:
            return [f"the database is damaged: {fault}"]

    def backup(self, target: Path) -> None:
        """Copy the index as it is now into an empty folder. Writers go on meanwhile."""
        with self.snapshot() as snapshot, closing(sqlite3.connect(partial := target / f"{DATABASE}.partial")) as copy:
            snapshot.connection.backup(copy)
            for entry in tables.segment_entries(snapshot.connection):
                with suppress(FileNotFoundError):  # merged away meanwhile; it is rebuilt below
                    shutil.copyfile(self.folder / entry.name, target / entry.name)
        partial.rename(target / DATABASE)
        with closing(EmbeddedStore(str(target), None, 0)) as store:
            store._rewrite_lost()

    def close(self) -> None:
        self._view = None
        self._database.close()

    def drop(self) -> None:
        self.close()
        try:
            for suffix in ("", "-wal", "-shm"):
                (self.folder / (DATABASE + suffix)).unlink(missing_ok=True)
        except OSError as error:
            raise self._database.explain(error) from error
        merging.discard(self.folder, [path.name for path in self.folder.glob("*" + merging.SUFFIX)])
        shutil.rmtree(self.scratch, ignore_errors=True)
        with suppress(OSError):  # the user's own files stay
            self.folder.rmdir()

    @contextmanager
    def _commit(self) -> Iterator[EmbeddedSnapshot]:
        """A write transaction, given as a snapshot of the index before it."""
        with self._database.transaction() as connection:
            merging.sweep(connection, self.folder)
            names = {entry.name for entry in tables.segment_entries(connection)}
            yield EmbeddedSnapshot(connection, self._load_view)
            connection.execute("UPDATE state SET generation = generation + 1")
            names -= {entry.name for entry in tables.segment_entries(connection)}
        merging.discard(self.folder, names)

    def _load_view(self, snapshot: EmbeddedSnapshot) -> "View":
        view = self._view
        if view and view.generation == snapshot.generation and view.whole():
            return view
        from .view import View

        with self._loading:
            view = self._view
            if not (view and view.generation == snapshot.generation and view.whole()):
                view = View.load(snapshot.connection, self.folder, _lexicon(snapshot), snapshot.generation, view)
                if not self._view or self._view.generation <= view.generation:
                    self._view = view
        return view

    def _restore_files(self) -> None:
        """Write again what a reader had to build in memory, unless the index is busy or cannot be written."""
        if self._view:
            self._view.lost = False
        with suppress(TwinseekError), closing(EmbeddedStore(str(self.folder), None, 0)) as impatient:
            impatient._rewrite_lost()

    def _rewrite_lost(self) -> None:
        with self._commit() as before:
            for entry in tables.segment_entries(before.connection):
                try:
                    SegmentFile(self.folder / entry.name)
                except CorruptIndex:
                    merging.rewrite(before.connection, self.folder, _lexicon(before), [entry])

    def _blame_damage(self, error: Exception) -> None:
        """An error that twinseek's own code did not mean to raise is a bug, or damage. Raise if it is damage."""
        if isinstance(error, TwinseekError):
            return
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if frame.f_globals["__name__"].startswith(("twinseek.", "numpy.")) and (faults := self.check()):
            raise CorruptIndex(f"{self.location} is damaged ({faults[0]}); run check with repair") from error

    def _refuse_other_contents(self, creating: bool) -> None:
        if not creating:
            raise refusals.not_found(self.location)
        if self.folder.is_file():
            raise InvalidInput(f"{self.location} is a file; an index is a folder")
        names = [path.name for path in self.folder.glob("[!.]*")]
        if names and DATABASE not in names:  # if it is there, another process is creating this index
            raise InvalidInput(
                f"{self.location} is not an index, and holds other files such as {min(names)!r}; "
                "give a new or empty folder"
            )

    def _is_ready(self) -> bool:
        """Whether the database holds an index. It is empty while another process creates it."""
        with self._database.connection() as connection:
            connection.execute("BEGIN")
            return self._has_format(connection)

    def _has_format(self, connection: sqlite3.Connection) -> bool:
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        [application], [version] = (
            connection.execute(f"PRAGMA {p}").fetchone() for p in ("application_id", "user_version")
        )
        if application != tables.APPLICATION_ID:
            raise InvalidInput(f"{self._database.path} is not a twinseek database; give a new or empty folder")
        if version != tables.FORMAT_VERSION:
            raise refusals.other_version(self.location, "format", version, tables.FORMAT_VERSION)
        return True

    def _create(self, settings: Settings) -> None:
        if any(self.folder.glob("*" + merging.SUFFIX)) and not self._is_ready():
            raise CorruptIndex(
                f"{self._database.path} is empty, though segments lie beside it; restore it from a backup"
            )
        with self._database.connection() as connection:
            self._database.in_turn(connection, "PRAGMA journal_mode = WAL")
        with self._database.transaction() as connection:
            if not self._has_format(connection):
                tables.create(connection, settings)


def _lexicon(snapshot: EmbeddedSnapshot) -> Lexicon:
    return Lexicon(snapshot.settings["language"])


def _spans(
    connection: sqlite3.Connection, ids: Sequence[str], within: Filter | None
) -> list[tuple[tuple[int, int], bool]]:
    """For each of the documents that exists: its number and count of passages, and whether it passes the filter."""
    rows = tables.select_in(connection, "SELECT number, passages, metadata FROM documents WHERE id IN ({})", ids)
    return [(row[:2], passes(row[2], within)) for row in rows]
