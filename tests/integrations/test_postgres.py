import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import psycopg
import pytest
from hypothesis import given, settings
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb
from psycopg_pool import ConnectionPool

from tests.conftest import server
from tests.integrations.conftest import SHOP
from tests.integrations.filtering import NAMES, RANGES, condition, matching, rows, wheres
from tests.samples import ids
from twinseek import DenseRetriever, HybridRetriever
from twinseek.errors import InvalidInput, StoreError
from twinseek.integrations.postgres import PostgresRetriever

METADATA = list(rows(np.random.default_rng(0)))
MIXED = [{"v": v} for v in (1, 1.0, "1", True, None, [], [None], ["a", 2], {"w": 1}, 2**60 + 1, "B", "a")] + [{}]
FIELDS = ["name", "tags", "maker.name", "parts.size"]


@pytest.fixture(scope="module")
def url():
    return server("postgres").partition("#")[0]


@pytest.fixture(scope="module")
def schema():
    return f"test_{uuid.uuid4().hex}"


@pytest.fixture(scope="module")
def database(url, schema):
    options = f"-c search_path={schema} -c timezone=Asia/Tokyo"
    with psycopg.connect(url, autocommit=True, options=options) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        connection.execute('CREATE TABLE "Shop" (id text, text text, metadata jsonb)')
        connection.cursor().executemany(
            'INSERT INTO "Shop" VALUES (%s, %s, %s)', [(d["id"], d["text"], Jsonb(d["metadata"])) for d in SHOP]
        )
        yield connection
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture(scope="module")
def catalogue(database):
    database.execute(
        "CREATE TABLE catalogue (id int, words tsvector, name text, price real, stock int, sale bool,"
        " seen timestamptz, tags text[], maker jsonb, parts json, place point)"
    )
    filled = [{"id": at, "words": "kettl", **row} for at, row in enumerate(METADATA)]
    database.execute(
        "INSERT INTO catalogue SELECT * FROM jsonb_populate_recordset(null::catalogue, %s)", [Jsonb(filled)]
    )
    return PostgresRetriever(database, "catalogue", "words")


@settings(max_examples=300)
@given(
    where=wheres(
        condition(FIELDS[:3], RANGES, NAMES),
        condition(FIELDS, ["$exists"], [True, False]),
        condition(FIELDS, ["$eq", "$ne"], [None]),
    )
)
def test_filters_mean_what_they_do_in_an_index(catalogue, where):
    assert set(ids(catalogue.search("kettles", 100, where))) == matching(where, METADATA)


def test_types_in_json_are_kept_apart(database):
    database.execute("CREATE TABLE mixed (id int, text text, metadata jsonb)")
    database.cursor().executemany("INSERT INTO mixed VALUES (%s, 'kettle', %s)", list(enumerate(map(Jsonb, MIXED))))
    retriever = PostgresRetriever(database, "mixed", "text", metadata_column="metadata")
    tests = [1, "1", True, None, 2, 2**60, 2**60 + 1, {"$gt": 1}, {"$lt": "a"}, {"$exists": True}, {"$nin": [1, "a"]}]
    for where in [{"v.w": 1}, *({"v": test} for test in tests)]:
        assert set(ids(retriever.search("kettle", 100, where))) == matching(where, MIXED), where


def test_other_column_types(database):
    key = str(uuid.uuid4())
    database.execute("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    database.execute("CREATE TABLE typed (id uuid, text text, mood mood, day date, at timestamp, cost numeric)")
    database.execute("INSERT INTO typed VALUES (%s, 'kettle', 'sad', '2024-01-01', '2024-01-01 05:00', 39.90)", [key])
    retriever = PostgresRetriever(database, "typed", "text")
    passing = {
        "id": key,
        "mood": {"$gt": "glad"},
        "day": date(2024, 1, 1),
        "at": "2024-01-01T07:00+02:00",
        "cost": 39.9,
    }
    assert ids(retriever.search("kettle", 5, passing)) == [key]
    for where in ({"id": "no uuid"}, {"mood": "other"}, {"day": {"$gte": "2024-01-01T00:00:01"}}):
        assert retriever.search("kettle", 5, where) == []


@pytest.mark.parametrize(
    "where",
    [
        *({name: "1"} for name in ("stock", "sale", "seen", "place", "absent", "name.first", 'name" OR true --')),
        {"name": 1},
        {"maker.since": {"$gt": "2024-01-01"}},
        {"seen": {"$prefix": "2024-01-01"}},
    ],
)
def test_what_sql_cannot_apply_exactly_raises(catalogue, where):
    with pytest.raises(InvalidInput, match="cannot be applied exactly"):
        catalogue.search("kettle", 5, where)


def test_a_table_fuses_with_an_index_through_a_pool(url, schema, database, shop):
    with ConnectionPool(url, min_size=1, kwargs={"row_factory": dict_row}) as pool:
        sparse = PostgresRetriever(pool, f'{schema}."Shop"', "text", metadata_column="metadata")
        hybrid = HybridRetriever({"sparse": sparse, "dense": DenseRetriever(shop)})
        assert ids(hybrid.search("error PAY-4012: refused", 5, {"team": "payments"})) == ["declined", "pci"]


def test_any_word_finds_a_row_and_no_query_is_syntax(database):
    retriever = PostgresRetriever(database, '"Shop"', "text")
    assert ids(retriever.search("why was my card refused?"))[0] == "declined"
    assert ids(retriever.search("parcel' & !(%s | {} \\ \0 \ud800; --")) == ["parcel"]
    assert retriever.search("the") == retriever.search("&") == []


def test_an_index_on_the_expression_is_used_and_chunks_count_once(url, schema, database):
    database.execute("CREATE TABLE chunks AS SELECT n % 2 doc, 'word' || n body FROM generate_series(1, 5000) n")
    database.execute("CREATE INDEX chunks_words ON chunks USING gin (to_tsvector('english', body)); ANALYZE chunks")
    with psycopg.connect(url) as connection, connection.transaction():
        retriever = PostgresRetriever(connection, f"{schema}.chunks", "body", id_column="doc")
        assert ids(retriever.search("word1 word3 word4")) == ["0", "1"]
        assert connection.execute(f"SELECT pg_stat_get_xact_numscans('{schema}.chunks_words'::regclass)").fetchone()[0]


def test_threads_share_a_connection_and_leave_no_transaction_open(url, schema, database):
    with psycopg.connect(url) as connection, ThreadPoolExecutor(4) as pool:
        retriever = PostgresRetriever(connection, f'{schema}."Shop"', "text")
        assert list(map(ids, pool.map(retriever.search, ["parcels"] * 40))) == [["parcel"]] * 40
        assert connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE


def test_mistakes_are_named(url, database):
    with pytest.raises(StoreError, match='"absent" does not exist'):
        PostgresRetriever(database, "absent", "text")
    with pytest.raises(InvalidInput, match="no column 'body'; it has"):
        PostgresRetriever(database, '"Shop"', "body")
    with pytest.raises(StoreError, match="klingon"):
        PostgresRetriever(database, '"Shop"', "text", language="klingon").search("card")
    with pytest.raises(InvalidInput, match=r"psycopg\.connect"):
        PostgresRetriever(url, '"Shop"', "text")
