"""Sharing one call's work among the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar

from .errors import InvalidInput

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """How many threads one call may use."""
    if wanted := os.getenv("TWINSEEK_THREADS", "").strip():
        if not wanted.isdecimal() or int(wanted) < 1:
            raise InvalidInput(f"TWINSEEK_THREADS must be a whole number from 1 up, not {wanted!r}")
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """`map` on this thread and others. A fault or Ctrl-C drops the items not yet begun.

    An executor would leave this thread idle, and refuses work once the main thread has ended.
    """
    pending = deque(enumerate(items))
    results: list[Any] = [None] * len(items)
    faults: list[BaseException] = []

    def take() -> tuple[int, T] | None:
        with suppress(IndexError):
            return pending.popleft()
        return None

    def drain() -> None:
        try:
            for place, item in iter(take, None):
                results[place] = work(item)
        except BaseException as fault:
            pending.clear()
            faults.append(fault)

    others = [threading.Thread(target=copy_context().run, args=[drain], name="twinseek") for _ in items[1:threads]]
    for thread in others:
        thread.start()
    drain()
    for thread in others:
        if not faults:
            thread.join()
    if faults:
        raise faults[0]
    return results
