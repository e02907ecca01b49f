"""Locations, roles, extensions, connections and time-outs."""

import logging
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from tests.behaviour.test_sharing import in_children
from tests.samples import corpus, ids
from twinseek import Index, TwinseekError
from twinseek.errors import IndexNotFound, InvalidInput, StoreError
from twinseek.stores.postgres import database, graph
from twinseek.stores.protocol import Change

SECRET = "hunter" + "2"  # a traceback shows this file's lines
KETTLE = [{"id": "é", "text": "a kettle", "vector": [1, 0]}]


@pytest.fixture
def port():
    """One that is ours, and where nothing answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held, held.getsockname()[1]


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (":{0}@127.0.0.1:{1}/db#kb", "cannot connect.*refused"),
        ("@127.0.0.1:{1}/db?password={0}#kb", "cannot connect.*refused"),
        (":{0}%zz@127.0.0.1:{1}/db#kb", "not a PostgreSQL URL"),
        (":{0}@127.0.0.1:{1}/db?colour=red#kb", "not a PostgreSQL URL.*colour"),
        (":{0}@[::1/db#kb", "not a PostgreSQL URL"),
        (":{0}/x@127.0.0.1:{1}/db#kb", "ambiguous"),
        (":{0}@127.0.0.1:{1}/db", "end it in #name"),
        (':{0}@127.0.0.1:{1}/db#a"b', "end it in #name"),
        (":{0}@127.0.0.1:{1}/db#" + "n" * 41, "at most 40"),
    ],
)
def test_a_bad_location_is_explained_without_its_secret(port, caplog, rest, cause):
    caplog.set_level(logging.DEBUG)
    location = "postgresql://app" + rest.format(SECRET, port[1])
    with pytest.raises(TwinseekError, match=cause) as raised:
        Index(location, model=None)
    assert SECRET not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert "\n" not in str(raised.value)


def test_a_silent_server_is_given_up(port):
    port[0].listen()
    with pytest.raises(StoreError, match="timeout"):
        Index(f"postgresql://127.0.0.1:{port[1]}/db?connect_timeout=2#kb", model=None)


def test_a_role_without_superuser_rights(own_database, monkeypatch):
    monkeypatch.setattr(graph, "EXACT", 20)
    with pytest.raises(StoreError, match="have an administrator run CREATE EXTENSION vector"):
        Index(own_database() + "#kb", model=None)
    run(
        own_database("superuser"),
        "CREATE SCHEMA extras; CREATE EXTENSION vector SCHEMA extras; GRANT USAGE ON SCHEMA extras TO public",
    )
    with pytest.raises(StoreError, match="permission denied for schema public"):
        Index(own_database("guest") + "#kb", model=None)
    with Index(own_database() + "#kb", model=None) as owner:
        owner.add(KETTLE)
        assert "password=***" in repr(owner)
        run(own_database(), "GRANT SELECT ON ALL TABLES IN SCHEMA public TO public")
        with Index(own_database("guest") + "#kb") as guest:
            assert ids(guest.search("kettle", vector=[1, 0])) == ["é"]
            with pytest.raises(StoreError, match="permission denied"):
                guest.delete(["é"])
            run(own_database(), "GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO public")
            guest.add(corpus(300, dimensions=2))
            assert len(guest.search("", k=30, vector=[1, 0])) == 30
        owner.compact()
        assert owner.check(repair=True) == []
        owner.drop()


def test_a_server_without_pgvector(own_database, admin):
    if admin.info.server_version < 180000:
        pytest.skip("only PostgreSQL 18 can be told to overlook its extensions")
    with pytest.raises(StoreError, match="lacks the extension pgvector"):
        Index(own_database("superuser", options="-c extension_control_path=/nowhere") + "#kb", model=None)


def test_threads_create_pgvector_and_several_indexes_at_once(own_database):
    def create(number):
        with Index(f"{own_database('superuser')}#{['kb', 'KB', 'kb_state'][number % 3]}", model=None) as index:
            index.add([{"id": str(number), "text": "x"}])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(create, range(6)))
    with Index(own_database("superuser") + "#KB") as index:
        assert ids(index.search("x")) == ["1", "4"]


def test_one_name_in_two_schemas(own_database):
    run(url := own_database("superuser"), 'CREATE SCHEMA "Team-a"')
    with Index(url + "#Team-a.kb", model=None) as inside, Index(url + "#kb", model=None) as public:
        inside.add(KETTLE)
        with Index(own_database("superuser", options='-c search_path="Team-a"') + "#kb") as same:
            assert (len(same), len(public)) == (1, 0)
            inside.drop()
            with pytest.raises(IndexNotFound):
                len(same)
    with pytest.raises(StoreError, match='schema "absent" does not exist'):
        Index(url + "#absent.kb", model=None)


def test_a_read_only_server_serves_searches(own_database):
    with Index(own_database("superuser") + "#kb", model=None) as index:
        index.add(KETTLE)
    with Index(own_database("superuser", options="-c default_transaction_read_only=on") + "#kb") as index:
        assert len(index.search("kettle", vector=[1, 0])) == 1
        with pytest.raises(StoreError, match="read-only"):
            index.add(KETTLE)


def test_a_lost_connection_fails_its_write_alone(own_database, admin):
    def cut(settings=None):
        query = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(query, [own_database.name])
        return settings

    with Index(own_database("superuser") + "#kb", model=None) as index:
        cut()
        index.add(KETTLE)
        with pytest.raises(StoreError, match="lost the connection"):
            index.store.write(Change(delete_ids=["é"], revise=cut))
        assert len(index) == 1


def test_a_writer_waits_up_to_its_time_out_while_readers_go_on(location):
    def meanwhile(settings):
        assert len(impatient.search("kettle", vector=[1, 0])) == 1
        with pytest.raises(StoreError, match="kept busy"):
            impatient.delete(["é"])
        return settings

    with Index(location, model=None) as index, Index(location, timeout=0) as impatient:
        index.add(KETTLE)
        index.store.write(Change(revise=meanwhile))
        assert impatient.delete(["é"]) == 1


def test_connections_are_bounded_reused_and_closed(own_database, monkeypatch):
    monkeypatch.setattr(database, "CONNECTIONS", 3)
    monkeypatch.setattr(database, "LEAST_PATIENCE", 0.1)
    with Index(own_database("superuser") + "#kb", model=None, timeout=0) as index:
        with ExitStack() as stack:
            lent = [stack.enter_context(index.store.snapshot())._session.connection for _ in range(3)]
            with pytest.raises(StoreError, match="all 3 connections"):
                len(index)
        with index.store.snapshot() as snapshot:
            assert snapshot._session.connection in lent
    assert all(connection.closed for connection in lent)
    with pytest.raises(StoreError, match="closed"):
        len(index)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_that_leaves_its_parents_snapshot_does_not_end_it(new_index):
    index = new_index(corpus(5))
    with ExitStack() as stack:
        snapshot = stack.enter_context(index.store.snapshot())
        in_children(lambda number: (stack.close(), index.delete(["d1"]), index.close()), 1)
        assert (len(snapshot.documents(["d1"])), len(index)) == (1, 4)


def test_a_snapshot_does_not_move(new_index):
    index = new_index(corpus(5))
    with index.store.snapshot() as snapshot:
        index.delete(["d1"])
        assert (snapshot.count(), len(snapshot.documents(["d1"])), len(index)) == (5, 1, 4)


def test_a_later_format_and_foreign_tables_are_refused(new_index, sql, admin, location):
    index = new_index()
    sql(index, "UPDATE {state} SET format = 2")
    with pytest.raises(StoreError, match=r"format 2.*upgrade"):
        len(index)
    sql(index, "UPDATE {state} SET format = 1")
    admin.execute(f"CREATE TABLE twinseek_{location.rpartition('#')[2]}_state (theirs text)")
    with pytest.raises(InvalidInput, match="not a twinseek index"):
        Index(location, model=None)
    admin.execute(f"DROP TABLE twinseek_{location.rpartition('#')[2]}_state")
