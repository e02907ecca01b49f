"""Connections: pooled, safe across threads and `fork`, with failures as twinseek's errors."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import psycopg
from psycopg import errors

from ...errors import CorruptIndex, IndexNotFound, StoreError, TwinseekError
from .. import refusals
from ..served.urls import scrubbed, shown
from .address import parse_address
from .wire import Binary, BinaryDumper

CONNECTIONS = 16  # the most that one open index holds in one process
LEAST_PATIENCE = 5.0  # seconds that a reader waits, however short the writers' time-out


class Session:
    """A lent connection. In a statement, `{passages}` and the like stand for the index's own tables."""

    def __init__(self, connection: psycopg.Connection[Any], names: Mapping[str, str]) -> None:
        self.connection, self.names = connection, names
        self._cursor = psycopg.RawCursor(connection)
        self.opening: list[Any] = []  # the rows that the script which opened the session gave

    def script(self, statements: str) -> list[Any]:
        """Run statements without parameters in one round trip. Gives the rows of the last."""
        self._cursor.execute(statements.format_map(self.names).encode())
        while self._cursor.nextset():
            pass
        return self._rows()

    def run(self, statement: str, *parameters: Any) -> list[Any]:
        self._cursor.execute(statement.format_map(self.names).encode(), parameters, binary=True)
        return self._rows()

    def copy(self, table: str, types: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._cursor.copy(f"COPY {self.names[table]} FROM STDIN (FORMAT binary)".encode()) as copy:
            copy.set_types(types.split())
            for row in rows:
                copy.write_row(row)

    def _rows(self) -> list[Any]:
        result = self._cursor.pgresult
        return self._cursor.fetchall() if result and result.ntuples else []


@dataclass
class _Pool:
    idle: list[psycopg.Connection[Any]] = field(default_factory=list)
    vacancies: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(CONNECTIONS))


class Database:
    """psycopg_pool would not do: its threads do not survive `fork`, and it reports any failure as a time-out."""

    def __init__(self, url: str, timeout: float) -> None:
        self.location, self.address, self.timeout = shown(url), parse_address(url), timeout
        self.names: Mapping[str, str] = {}
        self._url, self._closed = url, False
        self._pools: dict[int, _Pool] = {}  # by process: a child must neither use nor close its parent's sockets

    @contextmanager
    def session(self, opening: str) -> Iterator[Session]:
        """A session that has run a script, which must be safe to repeat. What is not committed is rolled back."""
        if self._closed:
            raise refusals.closed(self.location)
        pool = self._pools.get(os.getpid()) or self._pools.setdefault(os.getpid(), _Pool())
        if not pool.vacancies.acquire(timeout=min(max(self.timeout, LEAST_PATIENCE), threading.TIMEOUT_MAX)):
            raise StoreError(f"all {CONNECTIONS} connections to {self.location} stayed busy; use fewer threads")
        failure = None
        try:
            session = self._open(pool, opening)
            try:
                yield session
            finally:
                self._give_back(pool, session.connection)
        except psycopg.Error as error:
            failure = self._explain(error)
        finally:
            pool.vacancies.release()
        if failure:
            raise failure from None  # the driver's error may hold the password

    def close(self) -> None:
        self._closed = True
        pool = self._pools.get(os.getpid())
        while pool and (connection := _take(pool)):
            connection.close()

    def _open(self, pool: _Pool, opening: str) -> Session:
        while True:
            kept = _take(pool)
            session = Session(kept or self._connect(), self.names)
            try:
                session.opening = session.script(opening)
                return session
            except BaseException as error:
                # The server may have been restarted, or have closed the connection while it was idle.
                stale = kept and kept.broken and isinstance(error, psycopg.Error)
                self._give_back(pool, session.connection)
                if not stale:
                    raise

    def _connect(self) -> psycopg.Connection[Any]:
        try:
            # Nothing is prepared or set beyond a transaction, so a pooler such as PgBouncer may stand in between.
            connection = psycopg.connect(**self.address.parameters, autocommit=True, prepare_threshold=None)
        except (psycopg.Error, UnicodeError) as error:
            raise StoreError(
                f"cannot connect to {self.location} ({self._cause(error)}); check the URL, and that the server is up"
            ) from None
        connection.adapters.register_dumper(Binary, BinaryDumper)
        return connection

    def _give_back(self, pool: _Pool, connection: psycopg.Connection[Any]) -> None:
        if self._pools.get(os.getpid()) is not pool:  # forked while it was lent
            return
        reusable = False
        try:
            with suppress(psycopg.Error):
                connection.rollback()
                reusable = not self._closed
        finally:
            pool.idle.append(connection) if reusable else connection.close()

    def _explain(self, error: psycopg.Error) -> TwinseekError:
        location, cause = self.location, self._cause(error)
        match error:
            case errors.LockNotAvailable():
                return refusals.busy(location, self.timeout)
            case errors.UndefinedTable():
                return IndexNotFound(f"there is no longer an index at {location} ({cause}); create it again")
            case errors.InsufficientPrivilege():
                return StoreError(f"{location}: {cause}; have that granted to the role, or connect as the owner")
            case errors.ReadOnlySqlTransaction():
                return StoreError(f"{location} is read-only ({cause}); write to the primary server")
            case errors.DiskFull():
                return StoreError(f"the server of {location} is out of space ({cause}); nothing was changed")
            case errors.DataCorrupted() | errors.IndexCorrupted():
                return CorruptIndex(f"{location} is damaged ({cause}); run check with repair")
            case psycopg.OperationalError() if not error.sqlstate or error.sqlstate.startswith(("08", "57P")):
                return StoreError(f"lost the connection to {location} ({cause}); try again, which is safe for a write")
        return StoreError(f"{location}: {cause}")

    def _cause(self, error: Exception) -> str:
        return " ".join(scrubbed(str(error), self._url).partition("\n")[0].split())


def _take(pool: _Pool) -> psycopg.Connection[Any] | None:
    try:
        return pool.idle.pop()
    except IndexError:
        return None
