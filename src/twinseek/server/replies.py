"""The shapes of answers, for the API's reference. The library's `to_dict` methods make them."""

from typing import Any, NotRequired

from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12


class Failure(TypedDict):
    error: str
    detail: str


class Stage(TypedDict):
    rank: int | None
    score: float


class _Cited(TypedDict):
    id: str
    text: str
    title: str
    metadata: dict[str, Any]
    score: float
    citation: str
    citation_parts: dict[str, Any]


class Hit(_Cited):
    position: int
    channels: list[str]
    stages: dict[str, Stage]
    highlights: NotRequired[list[tuple[int, int]]]


class Hits(TypedDict):
    hits: list[Hit]
    corrections: NotRequired[dict[str, str]]


class Source(_Cited):
    number: int
    positions: list[int]
    partial: bool
    duplicates: list[str]


class Context(TypedDict):
    text: str
    sources: list[Source]
    reason: str | None
    tokens: int


class Answer(TypedDict):
    text: str
    cited: list[int]
    unknown_citations: list[int]
    sources: list[Source]
    reason: str | None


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
