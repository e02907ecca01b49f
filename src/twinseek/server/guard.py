"""What a request must show before its body is read."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import pages
from .failures import SCOPED, Refusal, respond
from .hosts import Hosts, is_loopback
from .keys import Keys

READ_BODY = 2_000_000  # holds the longest query and the longest vector together
VIEW = "twinseek.view"  # in the ASGI scope: the index, as far as the request's key opens it


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, hosts: Hosts, max_body: int, writable: bool) -> None:
        self._app, self._keys, self._hosts, self._max_body, self._writable = app, keys, hosts, max_body, writable

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers, path = dict(scope["headers"]), scope["path"].removeprefix(scope.get("root_path", ""))
            address = _address(scope)
            try:
                self._check_site(headers, address)
                if path != "/health" and not pages.is_static(path):
                    self._authorize(scope, headers, address)
                receive = self._limited(receive, headers, path)
            except Refusal as refusal:
                return await respond(scope, refusal)(scope, receive, send)
        await self._app(scope, receive, send)

    def _check_site(self, headers: dict[bytes, bytes], address: str) -> None:
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if not self._hosts.accepts(host, address):
            raise Refusal(
                403, f"this server does not answer as {host!r:.100}; start it with --allow-host and that name"
            )
        origin = headers.get(b"origin")
        if origin is None:  # browsers send none when a page embeds or links to an address
            foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
            foreign &= headers.get(b"sec-fetch-dest") != b"document"
        else:
            foreign = not self._hosts.is_own(origin.decode("latin-1").lower(), host)
        if foreign:
            raise Refusal(403, "another site's page may not use this server; call it from that site's back end")

    def _authorize(self, scope: Scope, headers: dict[bytes, bytes], address: str) -> None:
        if not self._keys and address and not is_loopback(address):
            raise Refusal(403, "without an API key this server answers on loopback only; give it one")
        scope[VIEW] = self._keys.view(headers.get(b"authorization", b""))
        if scope[VIEW] is None:
            message = "the API key is missing or wrong; send the header `Authorization: Bearer KEY`"
            raise Refusal(401, message, {"WWW-Authenticate": "Bearer"})
        scope[SCOPED] = scope[VIEW] is not self._keys.whole

    def _limited(self, receive: Receive, headers: dict[bytes, bytes], path: str) -> Receive:
        """Refuse a body by its stated length, or else as soon as too much of it has come."""
        limit = self._max_body if self._writable and path == "/documents" else min(self._max_body, READ_BODY)
        chunked = b"transfer-encoding" in headers
        size = 0 if chunked else int(headers.get(b"content-length", 0))
        if size > limit:
            raise _too_large(limit)
        if (size or chunked) and not headers.get(b"content-type", b"").lower().startswith(b"application/json"):
            raise Refusal(415, "the body must be JSON; send the header `Content-Type: application/json`")
        if size:
            return receive

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limit:
                raise _too_large(limit)
            return message

        return counting


def _address(scope: Scope) -> str:
    """The IP address to which the connection was made; empty for a Unix socket or a client in this process."""
    address, port = scope.get("server") or ("", None)
    return address if port is not None and (address[:1].isdigit() or ":" in address) else ""


def _too_large(limit: int) -> Refusal:
    return Refusal(413, f"the body is past the limit of {limit:,} bytes; send less at a time")
