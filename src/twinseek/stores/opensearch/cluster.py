"""Requests to the cluster, and what its refusals mean. Every request that twinseek sends is safe to send again."""

import os
import random
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, TypeVar

import orjson

from ...errors import InvalidInput, MissingExtra, StoreError
from .. import refusals
from .address import Address
from .signing import signer_for

try:
    from opensearchpy import JSONSerializer, Transport, exceptions
    from urllib3 import Timeout
except ImportError as error:
    raise MissingExtra("an opensearch:// location", "opensearch") from error

CONNECT_SECONDS = 5
ANSWER_SECONDS = 120
PATIENCE_SECONDS = 20  # long enough for a cluster to promote the replicas of a lost node
_CONNECTIONS = 32  # kept open to each host

T = TypeVar("T")
Json = dict[str, Any]


class Unavailable(StoreError):
    """The cluster cannot give a whole answer now, but may in a moment."""


class Cluster:
    def __init__(self, address: Address) -> None:
        self.address, self.location, self.path = address, address.location, f"/{address.name}"
        self._ca = address.parameters.get("ca")
        if self._ca and not Path(self._ca).is_file():
            raise InvalidInput(f"there is no file {self._ca}; give ca= the path of a certificate authority's PEM file")
        self._signer = signer_for(address)
        self._transports: dict[int, Transport] = {}  # by process, as a child must not use its parent's sockets
        self._closed = False

    def request(self, method: str, path: str, body: Json | bytes | None = None, **options: Any) -> Json:
        """`send`, with patience."""
        return patiently(lambda: self.send(method, path, body, **options))

    def send(
        self,
        method: str,
        path: str,
        body: Json | bytes | None = None,
        *,
        expect: Collection[int] = (),
        seconds: float | None = ANSWER_SECONDS,
    ) -> Json:
        """Ask each host in turn until one answers. Bytes are lines of JSON. A status in `expect` is not raised."""
        try:
            answer = self._transport().perform_request(
                method,
                path,
                body=body,
                ignore=expect,
                timeout=Timeout(connect=CONNECT_SECONDS, read=seconds),  # type: ignore[arg-type]
                headers={"content-type": "application/x-ndjson"} if isinstance(body, bytes) else None,
            )
        except exceptions.ConnectionError as error:
            raise self._unreachable(error) from None
        except exceptions.TransportError as error:
            details = error.info.get("error") if isinstance(error.info, dict) else None
            raise self.refusal(int(error.status_code), details or error.error) from None
        except (exceptions.SerializationError, orjson.JSONDecodeError):
            answer = None
        if not isinstance(answer, dict):
            raise self.not_opensearch()
        return answer

    def refusal(self, status: int, error: Json | str) -> Exception:
        """What to raise for a failed request, or for a failed item of one."""
        if isinstance(error, dict) and error.get("type") == "index_not_found_exception":
            return refusals.not_found(self.location)
        if status == 401:
            return StoreError(f"{self.location} refused the sign-in; check the user and password, or aws_region")
        if status == 413:
            return StoreError(f"{self.location} refused a request as too large; raise its http.max_content_length")
        kind = Unavailable if status == 429 or status >= 500 else StoreError
        return kind(f"{self.location} refused a request with status {status} ({reason(error)})")

    def not_opensearch(self) -> StoreError:
        return StoreError(f"{self.location} does not answer as OpenSearch does; check the host and the port")

    def close(self) -> None:
        self._closed = True
        if transport := self._transports.pop(os.getpid(), None):
            transport.close()

    def _transport(self) -> Transport:
        if self._closed:
            raise refusals.closed(self.location)
        if not (transport := self._transports.get(os.getpid())):
            hosts = [{"host": host, "port": port} for host, port in self.address.hosts]
            transport = self._transports[os.getpid()] = Transport(
                hosts,
                use_ssl=self.address.tls,
                ca_certs=self._ca,
                http_auth=self._signer,
                serializer=_Orjson(),
                pool_maxsize=_CONNECTIONS,
                max_retries=len(hosts),  # once more than there are others, as an idle connection may have been cut
                retry_on_timeout=len(hosts) > 1,
                retry_on_status=(),
            )
        return transport

    def _unreachable(self, error: exceptions.ConnectionError) -> StoreError:
        remedy = "check the host and the port, and that the server runs"
        if isinstance(error, exceptions.SSLError):
            remedy = "name a private certificate authority with ?ca=FILE, or use opensearch+http:// for plain HTTP"
        return StoreError(f"cannot reach {self.location} ({reason(error.error)}); {remedy}")


def patiently(attempt: Callable[[], T]) -> T:
    """Try again for a while if the cluster is overloaded, or is replacing a node."""
    for _ in tries(PATIENCE_SECONDS):
        try:
            return attempt()
        except Unavailable as error:
            last = error
    raise StoreError(f"{last}; try again when the cluster is healthy")


def tries(seconds: float, longest_pause: float = 1.0) -> Iterator[None]:
    """Yields at once, and then after growing pauses until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.01
    yield
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(left, pause * random.uniform(0.5, 1)))
        pause = min(2 * pause, longest_pause)
        yield


def reason(error: Json | str) -> str:
    """The innermost cause of a server's error, on one line."""
    while isinstance(error, dict):
        inner = error.get("caused_by") or next(iter(error.get("root_cause", ())), None)
        error = inner or f"{error.get('type')}: {error.get('reason')}"
    return "".join(filter(str.isprintable, " ".join(str(error).split())))[:300]


def line(value: Json) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


class _Orjson(JSONSerializer):
    def loads(self, s: str) -> Any:
        return orjson.loads(s)

    def dumps(self, data: Any) -> Any:
        return data if isinstance(data, bytes) else line(data)
