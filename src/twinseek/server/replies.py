"""The shapes of answers, for the API's reference. The library's `to_dict` methods make them."""

from typing import Any, NotRequired

from typing_extensions import TypedDict


class Failure(TypedDict):
    error: str
    detail: str


class Stage(TypedDict):
    rank: int | None
    score: float


class Hit(TypedDict):
    id: str
    text: str
    title: str
    metadata: dict[str, Any]
    score: float
    citation: str
    citation_parts: dict[str, Any]
    position: int
    channels: list[str]
    stages: dict[str, Stage]
    highlights: NotRequired[list[tuple[int, int]]]


class Hits(TypedDict):
    hits: list[Hit]
    corrections: NotRequired[dict[str, str]]


class Document(TypedDict):
    id: str
    title: str
    text: str
    metadata: dict[str, Any]


class Documents(TypedDict):
    documents: list[Document]


class Added(TypedDict):
    added: int


class Deleted(TypedDict):
    deleted: int


class Info(TypedDict):
    name: str
    documents: int
    model: str | None
    dimensions: int | None
    language: str
    writable: bool
    ask: bool
    defaults: dict[str, Any]


class Health(TypedDict):
    status: str
