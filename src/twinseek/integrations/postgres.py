"""An existing PostgreSQL table as a `Retriever`, by its full-text search."""

import json
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from decimal import Decimal
from typing import Any, NamedTuple, Protocol, runtime_checkable

from ..errors import InvalidInput, MissingExtra, StoreError
from ..filters import Where
from ..retrieval.protocol import Scored
from .dialects import Dialect, Kind, Value, check_prefix, inexact, kind, of_kind
from .external import text_to_send

try:
    import psycopg
    from psycopg.rows import tuple_row
    from psycopg.sql import SQL, Composable, Identifier, Literal
    from psycopg.types.json import Jsonb
except ImportError as error:
    raise MissingExtra("the PostgreSQL retriever", "postgres") from error

_SIGNS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_KINDS: dict[str, Kind] = {"bool": "boolean"}
_KINDS |= dict.fromkeys(("text", "varchar", "bpchar", "citext", "uuid", "enum"), "text")
_KINDS |= dict.fromkeys(("int2", "int4", "int8", "numeric", "float4", "float8"), "number")
_KINDS |= dict.fromkeys(("date", "timestamp", "timestamptz"), "time")
_VIEW = "search a view that has the value in a column of a plain type"

_COLUMNS = """
SELECT a.attrelid::regclass::text, a.attname, CASE e.typtype WHEN 'e' THEN 'enum' ELSE e.typname END,
       t.typcategory = 'A', coalesce(c.collisdeterministic, true)
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
     JOIN pg_type e ON e.oid = CASE t.typcategory WHEN 'A' THEN t.typelem ELSE t.oid END
     LEFT JOIN pg_collation c ON c.oid = a.attcollation
WHERE a.attrelid = {}::regclass AND a.attnum > 0 AND NOT a.attisdropped
"""
# PostgreSQL's query parsers require every word, which a question seldom meets.
_SEARCH = """
SELECT {id}::text, max(ts_rank({vector}, twinseek_query, 1))
FROM {table}, CAST(replace(plainto_tsquery({language}, {query})::text, ' & ', ' | ') AS tsquery) twinseek_query
WHERE {vector} @@ twinseek_query AND {id} IS NOT NULL AND {where}
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {k}
"""


@runtime_checkable
class Pool(Protocol):
    """Such as psycopg_pool's `ConnectionPool`."""

    def connection(self) -> AbstractContextManager[psycopg.Connection[Any]]: ...


class PostgresRetriever:
    """Searches one `column` of a table or view for any of the query's words, and ranks by `ts_rank`.

    The column holds a tsvector, or text, for which an index on `to_tsvector(language, column)` is used. Where rows
    share an id, it scores what the best of them does. `where` names columns, with dots for the keys in a JSON column,
    or else the keys of `metadata_column`.
    """

    def __init__(
        self,
        connection: psycopg.Connection[Any] | Pool,
        table: str,
        column: str,
        *,
        id_column: str = "id",
        language: str = "english",
        metadata_column: str | None = None,
    ) -> None:
        if isinstance(connection, psycopg.AsyncConnection) or not isinstance(connection, psycopg.Connection | Pool):
            raise InvalidInput("give a synchronous psycopg connection or pool, such as psycopg.connect(url)")
        self._connection, self._lock, self._table = connection, threading.Lock(), table
        rows = self._rows(SQL(_COLUMNS).format(table))
        columns = {name: _Column(*details) for _, name, *details in rows}
        for name in filter(None, (column, id_column, metadata_column)):
            if name not in columns:
                raise InvalidInput(f"{table!r} has no column {name!r}; it has {', '.join(columns)}")
        self._dialect = _Columns(columns, metadata_column)
        configuration = SQL("{}::regconfig").format(language)
        parsed = SQL("to_tsvector({}, {})").format(configuration, Identifier(column))
        self._parts = {
            "table": SQL(rows[0][0]),  # as the server quotes it
            "id": Identifier(id_column),
            "language": configuration,
            "vector": Identifier(column) if columns[column].type == "tsvector" else parsed,
        }

    def search(self, query: str, k: int = 10, where: Where | None = None) -> list[Scored]:
        clause = self._dialect.translate(where)
        if not (query := text_to_send(query, k)):
            return []
        statement = SQL(_SEARCH).format(query=query, where=True if clause is None else clause, k=int(k), **self._parts)
        return [Scored(*row) for row in self._rows(statement)]

    def _rows(self, statement: Any) -> list[tuple[Any, ...]]:
        try:
            with self._turn() as connection, connection.transaction(), connection.cursor(row_factory=tuple_row) as rows:
                return rows.execute(statement, prepare=False).fetchall()
        except psycopg.Error as error:
            raise StoreError(f"PostgreSQL could not read {self._table!r}: {str(error).splitlines()[0]}") from error

    @contextmanager
    def _turn(self) -> Iterator[psycopg.Connection[Any]]:
        if isinstance(self._connection, psycopg.Connection):
            with self._lock:  # two threads' transactions on one connection would end each other
                yield self._connection
        else:
            with self._connection.connection() as connection:
                yield connection


class _Column(NamedTuple):
    type: str  # for an array, that of its members
    is_array: bool
    deterministic: bool  # whether its collation equates only the same bytes


class _Columns(Dialect[Composable]):
    """SQL's NULL counts as a missing field."""

    def __init__(self, columns: dict[str, _Column], root: str | None) -> None:
        self._columns, self._root = columns, root

    def all_of(self, clauses: list[Composable]) -> Composable:
        return SQL("({})").format(SQL(" AND ").join(clauses or [Literal(True)]))

    def any_of(self, clauses: list[Composable]) -> Composable:
        return SQL("({})").format(SQL(" OR ").join(clauses or [Literal(False)]))

    def negate(self, clause: Composable) -> Composable:
        return SQL("(({}) IS NOT TRUE)").format(clause)

    def one_of(self, field: str, values: list[Value]) -> Composable:
        if self._in_json(field):
            return self._json(field, "? (@ == $values[*])", values)
        return self._plain(field, "{} IN ({})", values, ordered=False)

    def compare(self, field: str, operator: str, bound: Value) -> Composable:
        if self._in_json(field):
            return self._json(field, f"? (@ {_SIGNS[operator]} $values[*])", [bound])
        return self._plain(field, f"{{}} {_SIGNS[operator]} {{}}", [bound], ordered=True)

    def prefix(self, field: str, start: str) -> Composable:
        if self._in_json(field):
            return self._json(field, f"? (@ starts with {_quoted(start)})")
        check_prefix(self._kind(field), field)
        return self._plain(field, "starts_with({}, {})", [start], ordered=True)

    def exists(self, field: str) -> Composable:
        if self._in_json(field):
            return self._json(field, "")
        return SQL("{} IS NOT NULL").format(Identifier(field))

    def null(self, field: str) -> Composable:
        clauses = [self.negate(self.exists(field))]
        if self._in_json(field):
            clauses.append(self._json(field, "? (@ == null)"))
        elif self._columns[field].is_array:
            clauses.append(SQL("EXISTS (SELECT FROM unnest({}) member WHERE member IS NULL)").format(Identifier(field)))
        return self.any_of(clauses)

    def _path(self, field: str) -> list[str]:
        """The column, and then the keys within it."""
        if self._root:
            return [self._root, *field.split(".")]
        return [field] if field in self._columns else field.split(".")

    def _in_json(self, field: str) -> bool:
        name, *keys = self._path(field)
        column = self._columns.get(name)
        in_json = column is not None and column.type in ("json", "jsonb") and not column.is_array
        if column is None or (keys and not in_json):
            cause = "it is neither a column nor a key in a JSON column"
            raise inexact(field, cause, f"the columns are {', '.join(self._columns)}")
        return in_json

    def _json(self, field: str, test: str, values: list[Value] | None = None) -> Composable:
        """SQL/JSON paths compare as filters do: by type, by code point, and with any member of a list."""
        if values and kind(values[0]) == "time":
            raise inexact(field, "JSON holds times as text in any form", _VIEW)
        name, *keys = self._path(field)
        path = ".".join(["$", *map(_quoted, keys)]) + f" {test}"
        return SQL("jsonb_path_exists({}::jsonb, {}, {})").format(Identifier(name), path, Jsonb({"values": values}))

    def _kind(self, field: str) -> Kind:
        if (type := self._columns[field].type) not in _KINDS:
            raise inexact(field, f"its type is {type}", _VIEW)
        return _KINDS[type]

    def _plain(self, field: str, test: str, values: list[Value], *, ordered: bool) -> Composable:
        column, held = self._columns[field], self._kind(field)
        operands = SQL(", ").join(_operand(column, of_kind(held, field, value)) for value in values)
        subject: Composable = Identifier("member" if column.is_array else field)
        plain_text = column.type in ("text", "varchar") and column.deterministic
        if held == "text" and (ordered or not plain_text):
            subject = SQL('{}::text COLLATE "C"').format(subject)
        elif column.type == "float4":  # as a double, its 39.9 is not 39.9
            subject = SQL("{}::text::float8").format(subject)
        clause = SQL(test).format(subject, operands)
        if column.is_array:
            return SQL("EXISTS (SELECT FROM unnest({}) member WHERE {})").format(Identifier(field), clause)
        return clause


def _operand(column: _Column, value: Any) -> Literal:
    if column.type in ("date", "timestamp"):  # these have no zone, so they are in UTC whatever the session's is
        return Literal(value.replace(tzinfo=None))
    return Literal(Decimal(repr(value)) if isinstance(value, float) else value)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
