"""Bulk requests, sized in bytes, with every item checked."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from .cluster import Cluster, Json, Unavailable, line, patiently
from .layout import routing
from .turn import Turn

BULK_BYTES = 4_000_000  # the smallest instances of Amazon OpenSearch Service take 10 MiB
_PATH = "/_bulk?require_alias=true&filter_path=error,status,errors,items.*.status,items.*.error"


def action(id: str, part: int, record: Json | None) -> bytes:
    """The lines that store a record, or delete it if there is none."""
    key = routing(id)
    target = {"_id": f"{key}.{part}", "routing": key}
    return line({"index": target}) + line(record) if record else line({"delete": target})


class Bulk:
    """One request is in flight while the next is made, so actions apply in the order in which they were added."""

    def __init__(self, cluster: Cluster, turn: Turn) -> None:
        self._cluster, self._turn = cluster, turn
        self._actions: list[bytes] = []
        self._size = 0
        self._sender = ThreadPoolExecutor(1, "twinseek-bulk")
        self._in_flight: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._sender:
            if error is None:
                self._flush()
                self._wait()

    def add(self, document: Iterable[bytes]) -> None:
        """The actions on one document. They share a request if they fit, so a killed client sends all or none."""
        start = len(self._actions)
        for item in document:
            if self._size + len(item) > BULK_BYTES:
                own = self._actions[start:] if start else []
                del self._actions[len(self._actions) - len(own) :]
                self._flush()
                self._actions, self._size, start = own, sum(map(len, own)), 0
            self._actions.append(item)
            self._size += len(item)

    def _flush(self) -> None:
        if self._actions:
            self._wait()
            self._in_flight = self._sender.submit(self._send, self._actions)
            self._actions, self._size = [], 0

    def _wait(self) -> None:
        if self._in_flight:
            self._in_flight.result()

    def _send(self, actions: list[bytes]) -> None:
        def attempt() -> None:
            self._turn.before_writing()
            answer = self._cluster.send("POST", self._cluster.path + _PATH, b"".join(actions))
            items = [result for item in answer["items"] for result in item.values()] if answer["errors"] else []
            failed = [(at, item) for at, item in enumerate(items) if "error" in item]
            if failed:
                del actions[: failed[0][0]]  # all that follows goes again, as a later action may be on the same record
                errors = [self._cluster.refusal(item["status"], item["error"]) for _, item in failed]
                raise min(errors, key=lambda error: isinstance(error, Unavailable))

        patiently(attempt)
