"""Every index in this folder is on PostgreSQL. The tests of roles and extensions need a superuser."""

import uuid
from urllib.parse import urlencode

import pytest

from tests.conftest import server

psycopg = pytest.importorskip("psycopg")


@pytest.fixture
def store():
    return "postgres"


@pytest.fixture
def admin():
    with psycopg.connect(server("postgres").rpartition("#")[0], autocommit=True) as connection:
        yield connection


@pytest.fixture
def sql(admin):
    """Runs a statement in which `{passages}` and the like stand for an index's tables."""

    def sql(index, statement):
        cursor = admin.execute(statement.format_map(index.store._database.names))
        return cursor.fetchall() if cursor.description else None

    return sql


@pytest.fixture
def own_database(admin):
    """A new database without pgvector, owned by a new role that is no superuser. Gives a maker of its URLs."""
    name = f"test_{uuid.uuid4().hex[:16]}"
    roles = [name, f"{name}_guest"]
    for role in roles:
        admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{name}'")
    admin.execute(f"CREATE DATABASE {name} OWNER {name} TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE 'C'")

    def url(role="owner", **parameters):
        login = {"user": roles[role == "guest"], "password": name} if role != "superuser" else {}
        base = server("postgres").rpartition("#")[0]
        return base + "?&"["?" in base] + urlencode({"dbname": name} | login | parameters).replace("+", "%20")

    url.name = name
    yield url
    admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
    admin.execute(f"DROP ROLE {', '.join(roles)}")
