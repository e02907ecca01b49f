"""The API. Each route hands one verb of `Index` to a lane, which also writes the JSON."""

from collections.abc import Callable
from pathlib import PurePath
from time import perf_counter
from typing import Any

import orjson
from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from ..context.answering import Answer
from ..index import Index
from ..retrieval.explanation import Explanation
from . import bodies, replies
from .failures import SCOPED, Refusal
from .guard import VIEW
from .lanes import Lane
from .service import Service
from .streaming import EVENTS, streamed

router = APIRouter(
    responses={status: {"model": replies.Failure, "description": "A failure"} for status in ("4XX", "5XX")},
    generate_unique_id_function=lambda route: route.name,
)


def _parts(request: Request) -> tuple[Service, Index]:
    return request.app.state.service, request.scope[VIEW]


def _json(value: Any, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY), 200, headers, "application/json")


async def _reply(lane: Lane, work: Callable[[], Any]) -> Response:
    return await lane.run(lambda: _json(work()))


async def _writable(request: Request) -> None:
    if not request.app.state.service.writable:
        raise Refusal(403, "this server is read-only; start it with --writable")


@router.post("/search", response_model=replies.Hits, tags=["search"])
async def search(body: bodies.Search, request: Request) -> Response:
    """The best passages, by keywords and by meaning at once. The `Server-Timing` header has each stage's time."""
    (service, index), arrived = _parts(request), perf_counter()
    options = service.options(body)

    def work() -> Response:
        waited = perf_counter() - arrived
        hits = index.search(**options)
        seconds = {"queue": waited, **hits.seconds}
        service.metrics.result("search", not hits, seconds)
        if options.get("mode", "hybrid") == "hybrid":
            service.metrics.top_hits(hits)
        reply: dict[str, Any] = {"hits": [hit.to_dict() for hit in hits]}
        for hit in reply["hits"] if body.highlights else ():
            hit["highlights"] = hits.highlights(hit["text"])
        if hits.corrections:
            reply["corrections"] = hits.corrections
        return _json(reply, {"Server-Timing": ", ".join([f"{name};dur={s * 1e3:.3f}" for name, s in seconds.items()])})

    with service.expecting(options):
        return await service.lane_for(options, len(await request.body()), body.highlights).run(work)


@router.post("/context", response_model=replies.Context, tags=["search"])
async def context(body: bodies.Context, request: Request) -> Response:
    """The best evidence that fits a budget, as numbered sources for a prompt."""
    service, index = _parts(request)
    options = service.options(body)

    def work() -> dict[str, Any]:
        packed = index.context(**options)
        service.metrics.result("context", not packed, packed.seconds)
        return packed.to_dict()

    with service.expecting(options):
        return await _reply(service.slow, work)


@router.post("/ask", response_model=replies.Answer, responses={200: {"content": {EVENTS: {}}}}, tags=["search"])
async def ask(body: bodies.Ask, request: Request) -> Response:
    """The server's language model answers from the context, with citations.

    The events are `sources`, a `text` for each piece, and last `done` with the whole answer, or `error`.
    """
    service, index = _parts(request)
    if service.llm is None:
        raise Refusal(403, "this server has no language model; start it with --llm-endpoint, or use /context")
    options = service.options(body)

    def begin() -> Answer:
        answer = index.ask(options.pop("query"), service.llm, stream=True, **options)
        service.metrics.result("context", not answer.context, answer.context.seconds)
        return answer

    if body.stream:
        return await streamed(begin, service.answers, request.scope)
    return await _reply(service.answers, lambda: begin().to_dict())


@router.post("/explain", response_model=Explanation, tags=["search"])
async def explain(body: bodies.Explain, request: Request) -> Response:
    """Why the hits rank as they do, and where the document `id` was lost."""
    service, index = _parts(request)
    return await _reply(service.slow, lambda: index.explain(**service.options(body)).to_dict())


@router.post("/documents", response_model=replies.Added, dependencies=[Depends(_writable)], tags=["documents"])
async def add(body: bodies.Add, request: Request) -> Response:
    """Add documents, replacing any with the same id, all or nothing."""
    service, index = _parts(request)
    return await _reply(service.writes, lambda: {"added": index.add(body.documents)})


@router.post("/documents/get", response_model=replies.Documents, tags=["documents"])
async def get(body: bodies.Get, request: Request) -> Response:
    """The documents that exist, each once, in the order of their ids here."""
    service, index = _parts(request)
    ids = dict.fromkeys(map(str, body.ids))  # or a short request could ask for a long document many times
    return await _reply(service.slow, lambda: {"documents": [found.to_dict() for found in index.get(list(ids))]})


@router.post("/documents/delete", response_model=replies.Deleted, dependencies=[Depends(_writable)], tags=["documents"])
async def delete(body: bodies.Delete, request: Request) -> Response:
    """Delete documents by id or by filter."""
    service, index = _parts(request)
    return await _reply(service.writes, lambda: {"deleted": index.delete(**body.given())})


@router.get("/documents/{id:path}", response_model=replies.Document, tags=["documents"])
async def get_one(id: str, request: Request) -> Response:
    """One document."""
    service, index = _parts(request)

    def work() -> dict[str, Any]:
        for found in index.get([id]):
            return found.to_dict()
        raise Refusal(404, f"no document has the id {id!r:.100}")

    return await _reply(service.slow, work)


@router.delete(
    "/documents/{id:path}", response_model=replies.Deleted, dependencies=[Depends(_writable)], tags=["documents"]
)
async def delete_one(id: str, request: Request) -> Response:
    """Delete one document."""
    service, index = _parts(request)
    return await _reply(service.writes, lambda: {"deleted": index.delete([id])})


@router.get("/info", response_model=replies.Info, tags=["status"])
async def info(request: Request) -> Response:
    """The number of documents, the index's settings, and what this server allows."""
    service, index = _parts(request)
    defaults = service.defaults | {"rerank": bool(service.defaults.get("rerank"))}
    own = {
        "name": PurePath(index.location.partition("?")[0]).name,
        "writable": service.writable,
        "ask": service.llm is not None,
        "defaults": {name: value for name, value in defaults.items() if isinstance(value, str | int | float)},
    }
    return await _reply(service.slow, lambda: index.info() | own)


@router.get("/health", response_model=replies.Health, tags=["status"], openapi_extra={"security": []})
async def health() -> Response:
    """Answers once the models are warm. It needs no key, and does not touch the store."""
    return _json({"status": "ok"})


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}, tags=["status"])
async def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    service, _ = _parts(request)
    if request.scope[SCOPED]:
        raise Refusal(403, "the metrics cover the whole index, so a scoped key cannot read them; use the API key")
    return Response(await service.scrapes.run(service.metrics.text), media_type=CONTENT_TYPE_LATEST)
