"""The tables of an index: finding, creating and dropping them. docs/format.md describes the format.

Documents and passages draw numbers from one counter that never goes back: a passage's number is its document's plus
its position. Users' text is kept as bytea, since text cannot hold NUL and sorts by the database's collation.
"""

import secrets
from typing import NamedTuple

import orjson
from psycopg import errors
from psycopg.sql import Identifier

from ...errors import InvalidInput, StoreError
from .. import refusals
from ..protocol import Settings
from .address import Address
from .database import Session

FORMAT_VERSION = 1
TABLES = ("state", "documents", "passages", "fields", "postings")
_PGVECTOR = (0, 8)  # the first with iterative scans
_CREATION_LOCK = 0x7477736B  # "twsk"

# toast_tuple_target keeps a row in one piece for as long as it fits a page. A block of postings always does.
# No statement selects by the long columns, so ANALYZE need not read them, nor keep samples of users' text.
_SCHEMA = """
CREATE TABLE {state} (format integer NOT NULL, identity bigint NOT NULL, generation bigint NOT NULL,
    next_number bigint NOT NULL, documents bigint NOT NULL, passages bigint NOT NULL, length bigint NOT NULL,
    settings bytea NOT NULL, CONSTRAINT "{prefix}statekey" PRIMARY KEY (identity));
CREATE TABLE {documents} (number bigint, passages integer NOT NULL, id bytea NOT NULL, source bytea, stamp bytea,
    title bytea NOT NULL, metadata bytea NOT NULL, text bytea NOT NULL,
    CONSTRAINT "{prefix}documentskey" PRIMARY KEY (number), CONSTRAINT "{prefix}byid" UNIQUE (id));
ALTER TABLE {documents} ALTER title SET STATISTICS 0, ALTER metadata SET STATISTICS 0, ALTER text SET STATISTICS 0;
CREATE INDEX "{prefix}bysource" ON {documents} (source) WHERE source IS NOT NULL;
CREATE TABLE {passages} (number bigint, document bigint NOT NULL, sample_key bigint NOT NULL, position integer NOT NULL,
    vector halfvec, id bytea NOT NULL, tokens bytea NOT NULL, digest bytea, layout bytea, text bytea,
    CONSTRAINT "{prefix}passageskey" PRIMARY KEY (number)) WITH (toast_tuple_target = 8160);
ALTER TABLE {passages} ALTER vector SET STORAGE EXTERNAL, ALTER tokens SET STORAGE EXTERNAL,
    ALTER vector SET STATISTICS 0, ALTER tokens SET STATISTICS 0, ALTER text SET STATISTICS 0;
CREATE INDEX "{prefix}bydocument" ON {passages} (document) INCLUDE (number);
CREATE INDEX "{prefix}bysample" ON {passages} (sample_key) WHERE vector IS NOT NULL;
CREATE INDEX "{prefix}bydigest" ON {passages} (digest) WHERE digest IS NOT NULL;
CREATE TABLE {fields} (document bigint, term bytea, CONSTRAINT "{prefix}fieldskey" PRIMARY KEY (document, term));
CREATE INDEX "{prefix}byfield" ON {fields} (term, document);
CREATE TABLE {postings} (term bigint, first bigint, size integer NOT NULL, block bytea NOT NULL,
    CONSTRAINT "{prefix}postingskey" PRIMARY KEY (term, first) INCLUDE (size));
ALTER TABLE {postings} ALTER block SET STORAGE PLAIN, ALTER block SET STATISTICS 0
"""
_FIND = """
SELECT (SELECT nspname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass($1)),
    current_schema()::text, nspname::text, extversion
FROM (SELECT) one LEFT JOIN (pg_extension JOIN pg_namespace n ON n.oid = extnamespace) ON extname = 'vector'
"""


class State(NamedTuple):
    """The one row of the table `state`."""

    format: int
    identity: int  # random: tells this index from an earlier one of its name
    generation: int
    next_number: int
    documents: int
    passages: int
    length: int  # of all passages
    settings: bytes


class Place(NamedTuple):
    """Where an index stands, or would."""

    exists: bool
    names: dict[str, str]  # what `Session` puts into statements


def find(session: Session, address: Address, location: str, creating: bool) -> Place:
    """Look the index up. With `creating`, install pgvector if the role may, and hold other creators off."""
    # No suffix has an underscore, so the names of two indexes never meet.
    prefix = f"twinseek_{address.name}_"
    state = _quoted(*filter(None, [address.schema, prefix + "state"]))
    if creating:
        session.run("SELECT pg_advisory_xact_lock($1)", _CREATION_LOCK)
    [(found, current, extension, version)] = session.run(_FIND, state)
    if creating and not extension:
        _install_pgvector(session, location)
        return find(session, address, location, creating)
    schema = found or address.schema or current
    if creating and not schema:
        raise StoreError(f"the role of {location} has no schema to create tables in; name one, as in #schema.name")
    if (creating or found) and version and tuple(map(int, version.split(".")[:2])) < _PGVECTOR:
        raise StoreError(
            f"{location} has pgvector {version}, and twinseek needs 0.8 or later; run ALTER EXTENSION vector UPDATE"
        )
    names = {name: _quoted(schema or "", prefix + name) for name in (*TABLES, "graph")}
    return Place(bool(found), names | {"prefix": prefix, "pgvector": _quoted(extension or "pg_catalog")})


def create(session: Session, settings: Settings) -> None:
    session.script("SET LOCAL search_path = {pgvector};" + _SCHEMA)
    state = State(FORMAT_VERSION, secrets.randbits(63), 0, 1, 0, 0, 0, orjson.dumps(settings))
    session.run("INSERT INTO {state} VALUES ($1, $2, $3, $4, $5, $6, $7, $8)", *state)


def drop(session: Session) -> None:
    session.script("DROP TABLE IF EXISTS " + ", ".join(f"{{{table}}}" for table in TABLES))


def read_state(rows: list[tuple], location: str) -> State:
    """The result of `SELECT * FROM {state}`. In every format, its first column is the format's number."""
    if len(rows) != 1 or not rows[0] or type(rows[0][0]) is not int:
        raise InvalidInput(f"the tables of {location} are not a twinseek index; use another name")
    if rows[0][0] != FORMAT_VERSION:
        raise refusals.other_version(location, "format", rows[0][0], FORMAT_VERSION)
    return State(*rows[0])


def _install_pgvector(session: Session, location: str) -> None:
    try:
        session.script("CREATE EXTENSION vector")
    except errors.InsufficientPrivilege:
        raise StoreError(
            f"the database of {location} lacks pgvector, and the role may not add it; "
            "have an administrator run CREATE EXTENSION vector there"
        ) from None
    except (errors.FeatureNotSupported, errors.UndefinedFile):
        raise StoreError(f"the server of {location} lacks the extension pgvector; install 0.8 or later") from None


def _quoted(*names: str) -> str:
    return Identifier(*names).as_string()
