"""What the frameworks' retrievers share: opening an index, and its hits with ids and metadata of their own."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from ..errors import InvalidInput
from ..filters import Where
from ..index import Index
from ..retrieval.hits import Hit
from ..retrieval.options import Options

Source = Index | str | os.PathLike[str]

_OPTIONS = [option.name for option in fields(Options)]
_ADDED = ("document_id", "title", "citation", "score")  # what a framework sees in a passage's metadata
_LIKE_A_PASSAGE = re.compile(r"#\d+$")


class Found(NamedTuple):
    id: str
    document_id: str
    text: str
    metadata: dict[str, Any]
    score: float


def opened(source: Source) -> Index:
    """A retriever never creates an index: a mistyped folder would then answer every question with nothing."""
    if not isinstance(source, Index | str | os.PathLike):
        raise InvalidInput(f"index must be an Index, a folder or a URL, not a {type(source).__name__}")
    return source if isinstance(source, Index) else Index(source, create=False)


def search_options(*layers: Mapping[str, Any], where: Where | None = None) -> dict[str, Any]:
    """Options for `Index.search`. Later ones replace earlier ones, except that every filter applies."""
    options = {name: value for layer in layers for name, value in layer.items()}
    if unknown := options.keys() - _OPTIONS:
        raise InvalidInput(f"unknown search option {min(unknown)!r:.60}; use one of {', '.join(_OPTIONS)}")
    wheres = [clause for clause in (*(layer.get("where") for layer in layers), where) if clause is not None]
    options["where"] = {"$and": wheres} if len(wheres) > 1 else wheres[0] if wheres else None
    return options


def find(index: Index, query: str, k: int, options: Mapping[str, Any]) -> list[Found]:
    hits = index.search(query, k, **options)  # first, as it checks the filter's form
    for name in set(_fields(options["where"] or {})).intersection(_ADDED):
        if not len(index.scoped({name: {"$exists": True}})):
            raise InvalidInput(
                f"{name!r} is added to results, and no document has it in its metadata; put it there to filter on it"
            )
    return [Found(_passage_id(hit), hit.id, hit.text, _metadata(hit), hit.score) for hit in hits]


def _passage_id(hit: Hit) -> str:
    """Frameworks drop results that share an id, so no two passages may."""
    return f"{hit.id}#{hit.position}" if hit.position or _LIKE_A_PASSAGE.search(hit.id) else hit.id


def _metadata(hit: Hit) -> dict[str, Any]:
    return {"document_id": hit.id, "title": hit.title, "citation": str(hit.citation), **hit.metadata}


def _fields(where: Where) -> Iterator[str]:
    for key, value in where.items():
        if key.startswith("$"):
            for clause in [value] if key == "$not" else value:
                yield from _fields(clause)
        else:
            yield key
