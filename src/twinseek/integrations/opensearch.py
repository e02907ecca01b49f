"""An existing OpenSearch or Elasticsearch index as a `Retriever`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from ..errors import InvalidInput, StoreError
from ..filters import Where
from ..retrieval.protocol import Scored
from .dialects import Dialect, Kind, Value, check_prefix, inexact, of_kind
from .external import text_to_send

Json = dict[str, Any]

_NUMBERS = ("long", "integer", "short", "byte", "unsigned_long", "double", "float")
_KINDS: dict[str, Kind] = {"keyword": "text", "boolean": "boolean", "date": "time", "date_nanos": "time"}
_KINDS |= dict.fromkeys(_NUMBERS, "number")
_ALTERING = ("normalizer", "null_value")  # with these, what is indexed is not what the document holds
_NATIVE = "write it in the query language, as filter="


class OpenSearchRetriever:
    """Searches the text `fields` of an index or alias by the server's own analysis and scores.

    `client` is that of opensearch-py or of elasticsearch. A field may carry a boost: "title^2". An id is `_id`, or else
    the value of `id_field`, and then a document scores what its best chunk does. `where` names fields under
    `metadata_field`. `filter`, in the server's query language, applies to every search.
    """

    def __init__(
        self,
        client: Any,
        index: str,
        fields: str | Sequence[str],
        *,
        id_field: str | None = None,
        metadata_field: str | None = None,
        filter: Mapping[str, Any] | None = None,
    ) -> None:
        self._client, self._index, self._metadata_field, self._filter = client, index, metadata_field, filter
        self._fields = [fields] if isinstance(fields, str) else list(fields)
        if not self._fields:
            raise InvalidInput('name the fields to search, such as ["title", "text"]')
        mappings = _Mappings(self, None)
        for name in (field.partition("^")[0] for field in self._fields):
            if "*" not in name and not mappings.definitions(name):  # the server would answer with no hits
                raise InvalidInput(f"{index!r} has no searchable field {name!r}; check its name")
        self._id_field = id_field and mappings.field(id_field).name

    def search(self, query: str, k: int = 10, where: Where | None = None) -> list[Scored]:
        clauses = [self._filter, _Mappings(self, self._metadata_field).translate(where)]
        if not (query := text_to_send(query, k)):
            return []
        body: Json = {"size": int(k), "_source": False, "track_total_hits": False}
        if self._id_field:
            body["collapse"] = {"field": self._id_field}
            clauses.append({"exists": {"field": self._id_field}})
        words = {"multi_match": {"query": query, "fields": self._fields, "type": "most_fields"}}
        body["query"] = {"bool": {"must": words, "filter": [clause for clause in clauses if clause]}}
        with self._asking():
            answer = self._client.search(index=self._index, body=body, search_type="dfs_query_then_fetch")
        shards = answer["_shards"]
        if answer["timed_out"] or shards["successful"] < shards["total"]:
            raise StoreError(f"only part of {self._index!r} answered; check the cluster's health, and search again")
        return [
            Scored(str(hit["fields"][self._id_field][0]) if self._id_field else hit["_id"], hit["_score"])
            for hit in answer["hits"]["hits"]
        ]

    def mappings(self) -> list[Json]:
        """Of each index that the name stands for now."""
        with self._asking():
            return [each["mappings"] for each in dict(self._client.indices.get_mapping(index=self._index)).values()]

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the two clients share no class of error
            raise StoreError(f"the server could not read {self._index!r}: {error}") from error


class _Field(NamedTuple):
    name: str
    kind: Kind
    type: str
    longest: int | None  # longer text is not indexed


class _Mappings(Dialect[Json]):
    """For one search: an alias may move, so the mappings are read when a filter needs them, and not kept."""

    def __init__(self, retriever: OpenSearchRetriever, root: str | None) -> None:
        self._retriever, self._root = retriever, f"{root}." if root else ""

    def all_of(self, clauses: list[Json]) -> Json:
        return {"bool": {"filter": clauses}}

    def any_of(self, clauses: list[Json]) -> Json:
        return {"bool": {"should": clauses, "minimum_should_match": 1}} if clauses else {"match_none": {}}

    def negate(self, clause: Json) -> Json:
        return {"bool": {"must_not": clause}}

    def one_of(self, field: str, values: list[Value]) -> Json:
        mapped = self.field(field)
        if mapped.kind == "time":
            return self.any_of([self._range(field, value, "gte", "lte") for value in values])
        values = [of_kind(mapped.kind, field, value) for value in values]
        if mapped.longest is not None and any(len(str(v).encode("utf-16-le")) > 2 * mapped.longest for v in values):
            raise _unindexed(field, mapped)
        return {"terms": {mapped.name: values}}

    def compare(self, field: str, operator: str, bound: Value) -> Json:
        return self._range(field, bound, operator)

    def prefix(self, field: str, start: str) -> Json:
        mapped = self._whole(field)
        check_prefix(mapped.kind, field)
        return {"prefix": {mapped.name: start}}

    def exists(self, field: str) -> Json:
        raise inexact(field, "the server cannot tell a missing field from null or an empty list", _NATIVE)

    null = exists

    def definitions(self, path: str) -> list[Json]:
        """The field's mapping in each index that has it."""
        return [found for mapping in self._mappings if (found := _definition(mapping, path))]

    def field(self, field: str) -> _Field:
        """The field, or the keyword field under it, that holds its values unchanged in every index."""
        path = self._root + field
        found = {_exact(path, _definition(mapping, path)) for mapping in self._mappings}
        if len(found) != 1 or (mapped := found.pop()) is None:
            cause = "it is not mapped everywhere as a plain keyword, number, boolean or date, outside nested objects"
            raise inexact(field, cause, f"check its name, or {_NATIVE}")
        return mapped

    @cached_property
    def _mappings(self) -> list[Json]:
        return self._retriever.mappings()

    def _whole(self, field: str) -> _Field:
        if (mapped := self.field(field)).longest is not None:
            raise _unindexed(field, mapped)
        return mapped

    def _range(self, field: str, value: Value, *operators: str) -> Json:
        mapped = self._whole(field)
        bound = of_kind(mapped.kind, field, value)
        if mapped.kind != "time":
            return {"range": {mapped.name: dict.fromkeys(operators, bound)}}
        if mapped.type == "date" and bound.microsecond % 1000:
            raise inexact(field, "it holds whole milliseconds", "round the time")
        # The server rounds up the digits that an upper bound leaves out, so all nine are written.
        bounds = dict.fromkeys(operators, f"{bound.replace(tzinfo=None).isoformat(timespec='microseconds')}000Z")
        return {"range": {mapped.name: bounds | {"format": "strict_date_optional_time_nanos"}}}


def _definition(mapping: Json, path: str) -> Json:
    """Empty if there is no such field, or if only a nested query reaches it."""
    for part in path.split("."):
        if mapping.get("type") == "nested":
            return {}
        mapping = (mapping.get("properties") or mapping.get("fields") or {}).get(part, {})
    return mapping


def _exact(path: str, definition: Json) -> _Field | None:
    under = {f"{path}.{name}": sub for name, sub in definition.get("fields", {}).items() if sub["type"] == "keyword"}
    for name, each in {path: definition, **under}.items():
        if each.get("type") in _KINDS and not any(key in each for key in _ALTERING):
            return _Field(name, _KINDS[each["type"]], each["type"], each.get("ignore_above"))
    return None


def _unindexed(field: str, mapped: _Field) -> InvalidInput:
    return inexact(field, f"values of more than {mapped.longest} characters are not indexed (ignore_above)", _NATIVE)
