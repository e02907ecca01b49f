"""The search page and the API's reference. Their files hold nothing of the index, so they need no key."""

from pathlib import Path

from fastapi import Request, Response
from starlette.routing import Route

SWAGGER = "/swagger"
_FOLDER = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FILES = {f"/{path.name}": path for path in _FOLDER.iterdir() if path.suffix in _TYPES} | {"/": _FOLDER / "index.html"}
_HEADERS = {
    # Whatever a document holds, the browser runs no script but these files, and calls no other server.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-cache",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_static(path: str) -> bool:
    return path in _FILES or path.startswith(f"{SWAGGER}/")


def routes() -> list[Route]:
    return [_route(path, file) for path, file in (_FILES | {"/docs": _FOLDER / "api.html"}).items()]


def _route(path: str, file: Path) -> Route:
    async def page(_: Request) -> Response:
        return Response(file.read_bytes(), headers=_HEADERS, media_type=_TYPES[file.suffix])

    return Route(path, page, include_in_schema=False)
