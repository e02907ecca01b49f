"""The store on PostgreSQL with pgvector. docs/format.md describes its tables."""

from importlib.util import find_spec

from ...errors import MissingExtra

if find_spec("psycopg") is None:
    raise MissingExtra("an index on PostgreSQL", "postgres")
