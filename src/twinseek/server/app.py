"""Puts the parts of the server together."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from ..filters import Where
from ..index import Index
from . import failures, pages, routes
from .guard import Guard
from .hosts import Hosts
from .keys import Keys
from .metrics import Measured
from .service import Service
from .warming import warm

MAX_BODY = 16_000_000
QUEUE = 128


def create_app(
    index: Index,
    *,
    api_key: str | None = None,
    scoped_keys: Mapping[str, Where] | None = None,
    writable: bool = False,
    allowed_hosts: Iterable[str] = (),
    defaults: Mapping[str, Any] | None = None,
    llm: Any = None,
    max_body: int = MAX_BODY,
    queue: int = QUEUE,
    own_loop: bool = False,
) -> FastAPI:
    """An ASGI app that serves the index. It returns when the models are warm, and leaves the index to you to close.

    `scoped_keys` binds further keys to a filter each. `defaults` are options of `search` that a request may override.
    `llm` answers /ask. `max_body` is the largest write in bytes, and `queue` how many requests of a kind may wait.
    `own_loop` says that nothing else runs on the event loop, so that short searches may run there, which is faster.
    """
    service = Service(index, defaults or {}, llm, writable, queue, own_loop)
    keys = Keys(service.index, api_key, scoped_keys or {})
    hosts = Hosts(allowed_hosts, keyed=bool(keys))
    warm(index, service.defaults)

    app = FastAPIOffline(
        title="twinseek",
        version=version("twinseek"),
        summary="Hybrid search over one index.",
        docs_url=None,
        redoc_url=None,
        static_url=pages.SWAGGER,
        redirect_slashes=False,
        routes=[*routes.router.routes, *pages.routes()],
        exception_handlers=failures.HANDLERS,
        telemetry={"logs": False, "operation_spans": False},  # its log records hold messages, which may quote a query
    )
    app.state.service = service
    app.add_middleware(Guard, keys=keys, hosts=hosts, max_body=max_body, writable=writable)
    app.add_middleware(Measured, metrics=service.metrics)
    if keys:
        _declare_key(app.openapi())
    return app


def _declare_key(schema: dict[str, Any]) -> None:
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"key": []}]
