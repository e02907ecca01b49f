"""An answer as server-sent events."""

from collections.abc import AsyncIterator, Callable
from contextlib import closing
from typing import Any

import orjson
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event
from starlette.types import Scope

from ..context.answering import Answer
from ..errors import TwinseekError
from .failures import describe, log
from .lanes import Lane

EVENTS = "text/event-stream"


async def streamed(begin: Callable[[], Answer], lane: Lane, scope: Scope) -> StreamingResponse:
    """A fault before the model is called gets a status of its own; a later one is the last event."""

    async def events() -> AsyncIterator[bytes]:
        with lane.place(), closing(await lane.step(begin)) as answer:
            yield b""
            yield _event("sources", {"sources": [source.to_dict() for source in answer.sources]})
            try:
                pieces = iter(answer)
                while (piece := await lane.step(next, pieces, None)) is not None:
                    yield _event("text", {"text": piece})
                yield _event("done", answer.to_dict())
            except Exception as error:
                if not isinstance(error, TwinseekError):
                    log.exception("an answer failed")
                yield _event("error", describe(scope, error)[1])

    await anext(stream := events())
    # The last header keeps nginx from holding the pieces back.
    return StreamingResponse(stream, 200, {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}, EVENTS)


def _event(name: str, data: dict[str, Any]) -> bytes:
    return format_sse_event(event=name, data_str=orjson.dumps(data).decode())
