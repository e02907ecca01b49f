"""An existing Qdrant collection as a `Retriever`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..errors import InvalidInput, MissingExtra, StoreError
from ..filters import Where
from ..models import Embedder, load_embedder
from ..retrieval.protocol import Scored
from .dialects import Dialect, Value, inexact, kind
from .external import text_to_send

try:
    from qdrant_client import QdrantClient, models
except ImportError as error:
    raise MissingExtra("the Qdrant retriever", "qdrant") from error

PATH_PARTS = 6  # each part of a dotted name but the last doubles the conditions
_EXACT = 2**53  # Qdrant's ranges are of doubles
_NATIVE = "write it in Qdrant's terms, as filter="

Condition = Any  # Qdrant's own union of them is no type that can be named


class QdrantRetriever:
    """Searches a collection's dense vectors, `using` one by name if it has several.

    `model` must be the one that made them: a name, an `Embedder`, or a function from a query to its vector. An id is
    the point's, or else the payload's `id_key`, and then a document scores what its best point does. `where` names
    fields under `metadata_key`. `filter`, in Qdrant's terms, applies to every search.
    """

    def __init__(
        self,
        client: QdrantClient,
        collection: str,
        model: str | os.PathLike[str] | Embedder | Callable[[str], ArrayLike],
        *,
        using: str | None = None,
        id_key: str | None = None,
        metadata_key: str | None = None,
        filter: models.Filter | None = None,
    ) -> None:
        self._client, self._collection, self._using, self._id_key = client, collection, using, id_key
        self._filter, self._dialect = filter, _Payloads(metadata_key)
        self._model = load_embedder(model) if isinstance(model, str | os.PathLike) else model
        if not (isinstance(self._model, Embedder) or callable(self._model)):
            raise InvalidInput("model must be a name, an Embedder, or a function from a query to its vector")
        with self._asking():
            vectors = client.get_collection(collection).config.params.vectors
        named: dict[str, Any] = vectors if isinstance(vectors, dict) else {"": vectors}
        if (using or "") not in named:
            raise InvalidInput(f"the dense vectors of {collection!r} are {sorted(named)}; name one as using=")
        self._size = named[using or ""].size
        self._sign = -1 if named[using or ""].distance in (models.Distance.EUCLID, models.Distance.MANHATTAN) else 1

    def search(self, query: str, k: int = 10, where: Where | None = None) -> list[Scored]:
        """Distances are negated, so that a higher score is always better."""
        conditions = [clause for clause in (self._filter, self._dialect.translate(where)) if clause is not None]
        if not (query := text_to_send(query, k)):
            return []
        request: dict[str, Any] = {
            "query": self._vector(query),
            "using": self._using,
            "query_filter": models.Filter(must=conditions) if conditions else None,
            "limit": k,
            "with_payload": False,
        }
        with self._asking():
            if self._id_key is None:
                points = self._client.query_points(self._collection, **request).points
                return [Scored(str(point.id), self._sign * point.score) for point in points]
            found = self._client.query_points_groups(self._collection, group_by=self._id_key, group_size=1, **request)
        return [Scored(str(group.id), self._sign * group.hits[0].score) for group in found.groups]

    def _vector(self, query: str) -> list[float]:
        model = self._model
        vector = np.asarray(model.embed_queries([query])[0] if isinstance(model, Embedder) else model(query), float)
        if vector.shape != (self._size,):
            raise InvalidInput(
                f"the model gave a vector of shape {vector.shape}, and those of {self._collection!r} have "
                f"{self._size} numbers; give the model that made them"
            )
        return vector.tolist()

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # its REST, gRPC and local clients share no class of error
            raise StoreError(f"Qdrant could not read {self._collection!r}: {error}") from error


class _Payloads(Dialect[Condition]):
    def __init__(self, root: str | None) -> None:
        self._root = f"{root}." if root else ""

    def all_of(self, clauses: list[Condition]) -> Condition:
        return models.Filter(must=clauses)

    def any_of(self, clauses: list[Condition]) -> Condition:
        # An empty `should` lets everything through.
        return models.Filter(should=clauses) if clauses else models.HasIdCondition(has_id=[])

    def negate(self, clause: Condition) -> Condition:
        return models.Filter(must_not=[clause])

    def one_of(self, field: str, values: list[Any]) -> Condition:
        if kind(values[0]) == "text":
            return self._field(field, match=models.MatchAny(any=values))
        return self.any_of([self._equal(field, value) for value in values])

    def compare(self, field: str, operator: str, bound: Value) -> Condition:
        return self._range(field, bound, operator)

    def prefix(self, field: str, start: str) -> Condition:
        return self._field(field, match=models.MatchPrefix(prefix=start))

    def exists(self, field: str) -> Condition:
        raise inexact(field, "Qdrant cannot tell a missing field from an empty list", _NATIVE)

    null = exists

    def _equal(self, field: str, value: Value) -> Condition:
        if isinstance(value, bool) or (isinstance(value, int) and abs(value) >= _EXACT):
            return self._field(field, match=models.MatchValue(value=value))
        return self._range(field, value, "gte", "lte")  # to a match, 1 and 1.0 would differ

    def _range(self, field: str, bound: Value, *operators: str) -> Condition:
        if isinstance(bound, str):
            raise inexact(field, "Qdrant has no ranges over text", "list the values with $in")
        if isinstance(bound, int) and abs(bound) >= _EXACT:
            raise inexact(field, "Qdrant's ranges round numbers from 2**53 on", _NATIVE)
        between = models.DatetimeRange if isinstance(bound, datetime) else models.Range
        return self._field(field, range=between.model_validate(dict.fromkeys(operators, bound)))

    def _field(self, field: str, **test: Any) -> Condition:
        """Qdrant steps into a list of objects only where the key says so, and any step may be into one."""
        if '"' in field:
            raise inexact(field, "a key in Qdrant cannot hold a quotation mark", "rename the field")
        *steps, last = (f'"{part}"' for part in field.split("."))
        limits.enforce(len(steps) + 1, PATH_PARTS, "parts in a field's name", _NATIVE)
        paths = product(*((step, f"{step}[]") for step in steps))
        return self.any_of([models.FieldCondition(key=self._root + ".".join([*path, last]), **test) for path in paths])
