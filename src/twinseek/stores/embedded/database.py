"""Connections to the SQLite file: pooled, safe across threads and `fork`, with failures as twinseek's errors."""

import errno
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import CorruptIndex, StoreError
from .. import refusals

_PAGE_BYTES = 8192
_BUSY_SLICE = 0.2  # SQLite waits this long at a time, since Ctrl-C is only seen between its calls
_FORK_PATIENCE = 60.0
_DATABASES: "weakref.WeakSet[Database]" = weakref.WeakSet()


class Database:
    def __init__(self, path: Path, timeout: float) -> None:
        self.path, self._timeout = path, timeout
        self.writable = os.access(path.parent, os.W_OK) and (os.access(path, os.W_OK) or not path.exists())
        self._idle: list[sqlite3.Connection] = []
        self._lent: set[sqlite3.Connection] = set()
        self._lock = threading.Lock()
        self._closed = False
        _DATABASES.add(self)

    def take(self) -> sqlite3.Connection:
        with self._lock:
            if self._closed:
                raise refusals.closed(self.path.parent)
            connection = self._idle.pop() if self._idle else self._connect()
            self._lent.add(connection)
        return connection

    def give_back(self, connection: sqlite3.Connection) -> None:
        """Roll back what is open, and keep the connection for the next caller."""
        try:
            connection.rollback()
            if self._closed or not self.writable:  # a read-only connection may never see another's commit
                connection.close()
            else:
                self._idle.append(connection)
        finally:
            self._lent.discard(connection)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        connection = None
        try:
            connection = self.take()
            yield connection
        except (sqlite3.Error, OSError) as error:
            raise self.explain(error) from error
        finally:
            if connection:
                self.give_back(connection)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Hold the write lock, and commit if the block ends well."""
        if not self.writable:
            raise StoreError(f"{self.path.parent} is read-only; copy it to a writable place to change it")
        with self.connection() as connection:
            self.in_turn(connection, "BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def in_turn(self, connection: sqlite3.Connection, statement: str) -> None:
        """Run a statement that needs other writers gone, waiting for them up to the time-out."""
        deadline = time.monotonic() + self._timeout
        connection.execute(f"PRAGMA busy_timeout = {_BUSY_SLICE * 1000:.0f}")
        try:
            while True:
                try:
                    result = connection.execute(statement).fetchone()
                    if not (result and result[0] == 1):  # a checkpoint reports that it was blocked in its result
                        return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                        raise
                if time.monotonic() > deadline:
                    raise refusals.busy(self.path.parent, self._timeout)
                time.sleep(0.002)
        finally:
            connection.execute(f"PRAGMA busy_timeout = {max(self._timeout, 5) * 1000:.0f}")

    def explain(self, error: BaseException) -> StoreError:
        folder, code = self.path.parent, getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_FULL or getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT):
            return StoreError(f"the disk that holds {folder} is full; nothing was changed, so free space and try again")
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return CorruptIndex(f"{self.path} is damaged ({error}); restore it from a backup, or add the data again")
        return StoreError(f"{folder}: {error}")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._close_idle()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _connect(self) -> sqlite3.Connection:
        mode = "rwc"
        if not self.writable:  # SQLite cannot make its shared-memory file here, and needs none unless a writer has one
            mode = "ro" if Path(f"{self.path}-wal").exists() else "ro&immutable=1"
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode={mode}",
            uri=True,
            timeout=max(self._timeout, 5),
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            connection.executescript(
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA synchronous = FULL; PRAGMA trusted_schema = OFF;"
                "PRAGMA cache_size = -32000; PRAGMA journal_size_limit = 16000000; PRAGMA secure_delete = OFF"
            )
        except BaseException:
            connection.close()
            raise
        return connection


_held: list[Database] = []


def _before_fork() -> None:
    """A child must inherit no connection: it would believe that it holds its parent's file locks."""
    deadline = time.monotonic() + _FORK_PATIENCE
    for database in list(_DATABASES):
        database._lock.acquire()
        _held.append(database)
        while database._lent and time.monotonic() < deadline:
            time.sleep(0.001)
        database._close_idle()


def _after_fork() -> None:
    while _held:
        _held.pop()._lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
