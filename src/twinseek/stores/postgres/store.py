"""The PostgreSQL store: opening, snapshots, and the commit."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .. import refusals
from ..protocol import Change, Settings, parse_settings
from ..served.analysed import require_analyzer
from ..served.scratch import scratch_folder
from ..served.snapshot import GenerationCache
from . import checking, graph, postings, schema
from .database import LEAST_PATIENCE, Database, Session
from .schema import State
from .snapshot import PostgresSnapshot
from .writing import Transaction

_ALL_TABLES = ", ".join(f"{{{table}}}" for table in schema.TABLES)
# Compiling a statement takes longer than running it. The default page cost is that of a spinning disk.
_PLANNING = "SET LOCAL search_path = {pgvector}; SET LOCAL jit = off; SET LOCAL random_page_cost = 1.1;"
_READ = f"""{_PLANNING} SET LOCAL hnsw.ef_search = {graph.BREADTH}; SET LOCAL hnsw.iterative_scan = relaxed_order;
    SELECT * FROM {{state}}"""
# A role's limit on statements is meant for queries: waiting for a turn and building the graph may take longer.
_WRITE = f"{_PLANNING} SET LOCAL statement_timeout = 0; SELECT * FROM {{state}} FOR UPDATE"


class PostgresStore:
    folder = None

    def __init__(self, location: str, initial: Callable[[], Settings] | None, timeout: float) -> None:
        self._database, self._cache = Database(location, timeout), GenerationCache()
        self.location = self._database.location
        self.scratch = scratch_folder(self.location)
        self._begin_reading = _begin("REPEATABLE READ READ ONLY", max(timeout, LEAST_PATIENCE))
        self._begin_writing = _begin("READ COMMITTED", timeout)
        try:
            with self._database.session(self._begin_reading) as session:
                place = schema.find(session, self._database.address, self.location, creating=False)
            if not place.exists:
                if initial is None:
                    raise refusals.not_found(self.location)
                place = self._create(initial())
            self._database.names = place.names
        except BaseException:
            self.close()
            raise

    @contextmanager
    def snapshot(self) -> Iterator[PostgresSnapshot]:
        with self._transaction(self._begin_reading + _READ) as (session, state):
            yield PostgresSnapshot(session, state, self._cache)

    def write(self, change: Change) -> int:
        with self._transaction(self._begin_writing + _WRITE) as (session, state):
            transaction = Transaction(session, state)
            deleted = transaction.apply(change)
            transaction.commit(last=change.load is None)
        return deleted

    def compact(self) -> None:
        with self._transaction(self._begin_writing + _WRITE) as (session, state):
            postings.repack(session)
            Transaction(session, state).commit()
            session.script("VACUUM (ANALYZE) " + _ALL_TABLES)

    def check(self, repair: bool = False) -> list[str]:
        if repair:
            # REINDEX shuts readers out anyway. They all start at `state`, so waiting there cannot deadlock.
            with self._transaction(self._begin_writing + "LOCK {state};" + _WRITE) as (session, state):
                if faults := checking.source_faults(session, state):
                    return faults
                checking.derive_again(session, state)
        with self._transaction(self._begin_reading + "SET LOCAL statement_timeout = 0;" + _READ) as (session, state):
            return checking.faults(session, state)

    def close(self) -> None:
        self._database.close()

    def drop(self) -> None:
        with self._database.session(self._begin_writing) as session:
            schema.drop(session)
            session.connection.commit()
        self.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[tuple[Session, State]]:
        with self._database.session(opening) as session:
            state = schema.read_state(session.opening, self.location)
            require_analyzer(self.location, parse_settings(state.settings))
            yield session, state

    def _create(self, settings: Settings) -> schema.Place:
        with self._database.session(_begin("READ COMMITTED", max(self._database.timeout, LEAST_PATIENCE))) as session:
            place = schema.find(session, self._database.address, self.location, creating=True)
            if not place.exists:  # else another process came first
                session.names = place.names
                schema.create(session, settings)
            session.connection.commit()
        return place


def _begin(isolation: str, timeout: float) -> str:
    milliseconds = max(1, int(min(timeout * 1000, 2**31 - 1)))  # 0 would mean no limit
    return f"BEGIN ISOLATION LEVEL {isolation}; SET LOCAL lock_timeout = {milliseconds};"
