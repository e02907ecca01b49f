"""Costly things that are made once, on first use."""

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Once(Generic[T]):
    """Calls `make` the first time it is called itself, from whichever thread, and keeps the result.

    With `per_process`, a forked child makes its own: threads and connections do not survive a fork. The parent's
    is kept alive even so, because its destructor would wait for threads that the child does not have.
    """

    def __init__(self, make: Callable[[], T], *, per_process: bool = False) -> None:
        self._make = make
        self._per_process = per_process
        self._made: dict[int, T] = {}
        self._locks: dict[int, threading.Lock] = {}  # by process: a lock that is held during a fork stays held

    def __call__(self) -> T:
        owner = os.getpid() if self._per_process else 0
        if owner not in self._made:
            with self._locks.setdefault(os.getpid(), threading.Lock()):
                if owner not in self._made:
                    self._made[owner] = self._make()
        return self._made[owner]
