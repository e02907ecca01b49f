"""Every failure as one JSON shape: `{"error": its kind, "detail": its cause and remedy}`."""

import json
import logging
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException as Refusal
from starlette.types import Scope

from ..errors import CorruptIndex, InvalidInput, ModelError, OutOfScope, StoreError, TwinseekError

FAILURE = "twinseek.failure"  # in the ASGI scope: the kind, for the metrics
SCOPED = "twinseek.scoped"  # in the ASGI scope: whether the request came with a scoped key
BUG = "InternalServerError"
_STATUSES = {InvalidInput: 422, OutOfScope: 403, CorruptIndex: 500, StoreError: 503, ModelError: 502}
_MOST_FAULTS = 5

log = logging.getLogger("twinseek.server")


def describe(scope: Scope, error: Exception) -> tuple[int, dict[str, str]]:
    """The status and the body for an error. A failure of the store or a model is also logged."""
    kind = type(error).__name__
    if isinstance(error, Refusal):
        status, detail = error.status_code, error.detail
        kind = {413: "ContentTooLarge"}.get(status) or HTTPStatus(status).phrase.replace(" ", "")  # renamed in 3.13
    elif isinstance(error, RequestValidationError):
        status, kind, detail = 422, InvalidInput.__name__, "; ".join(map(_fault, error.errors()[:_MOST_FAULTS]))
    else:
        status, detail = next((code for cause, code in _STATUSES.items() if isinstance(error, cause)), 500), str(error)
        if not isinstance(error, TwinseekError):
            kind, detail = BUG, "the server failed; its log has the traceback"
        elif status >= 500:
            # An endpoint's complaint may quote the query. A store never sees a query's text.
            log.error("%s", f"{kind}: {error}" if isinstance(error, StoreError) else kind)
            if scope.get(SCOPED):  # the message may name a folder or an address
                detail = "the server's store or model failed; try again, or tell its operator"
    scope[FAILURE] = kind
    return status, {"error": kind, "detail": detail}


def respond(scope: Scope, error: Exception) -> Response:
    status, body = describe(scope, error)
    content = json.dumps(body)  # unlike orjson, it can quote a lone surrogate
    return Response(content, status, getattr(error, "headers", None), "application/json")


def _fault(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"the body is not JSON: {fault['ctx']['error']} at character {fault['loc'][1]}"
    place = ".".join(map(str, fault["loc"][1:])) or f"the {fault['loc'][0]}"
    return f"unknown field {place!r:.60}" if fault["type"] == "extra_forbidden" else f"{place:.60}: {fault['msg']}"


async def _handle(request: Request, error: Exception) -> Response:
    return respond(request.scope, error)


HANDLERS: dict[Any, Any] = dict.fromkeys([Refusal, RequestValidationError, TwinseekError, Exception], _handle)
