"""Threads with a bounded queue. Each kind of work has its own, so a slow kind cannot hold up a quick one."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, TypeVar

from .failures import Refusal

T = TypeVar("T")


class Lane:
    """To be used from the event loop only."""

    def __init__(self, name: str, threads: int, queue: int) -> None:
        self._pool = ThreadPoolExecutor(threads, f"twinseek-{name}")
        self._room = threads + queue

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        with self.place():
            return await self.step(work, *arguments)

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold a place for work of several steps."""
        if not self._room:
            raise Refusal(503, "too many requests are waiting; try again in a moment", {"Retry-After": "1"})
        self._room -= 1
        try:
            yield
        finally:
            self._room += 1

    def step(self, work: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
        """The work runs in the caller's context, which holds the request's span."""
        return asyncio.get_running_loop().run_in_executor(self._pool, copy_context().run, work, *arguments)


class LoopLane(Lane):
    """Works on the event loop itself, which spares short work the cost of handing the interpreter to and fro."""

    def __init__(self, queue: int) -> None:
        super().__init__("loop", 1, queue)

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        with self.place():
            await asyncio.sleep(0)  # the requests that arrived with this one take their places first
            return work(*arguments)
