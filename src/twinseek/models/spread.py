"""Spreads texts over the cores. Each core tokenises and encodes its own share, so neither step waits for the other."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from ..errors import InvalidInput

T = TypeVar("T")
R = TypeVar("R")

# Characters in a share. Each share reads all the weights once, and below the first a thread costs more than it saves.
_SMALLEST_SHARE, _LAST_SHARE, _LARGEST_SHARE = 100, 400, 1600
_PER_TEXT = 8  # special tokens, counted as characters


def cores() -> int:
    """How many threads one call to a model may use."""
    if wanted := os.getenv("TWINSEEK_MODEL_THREADS", "").strip():
        if not wanted.isdecimal() or int(wanted) < 1:
            raise InvalidInput(f"TWINSEEK_MODEL_THREADS must be a whole number from 1 up, not {wanted!r}")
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

    others = [threading.Thread(target=drain, name="twinseek-model") for _ in items[1:threads]]
    for thread in others:
        thread.start()
    drain()
    for thread in others:
        if not faults:
            thread.join()
    if faults:
        raise faults[0]
    return results


def spread(work: Callable[[list[str]], np.ndarray], texts: list[str]) -> np.ndarray:
    """What `work(texts)` would give, one row for each text."""
    if len(texts) < 2:
        return work(texts)
    order, threads = sorted(range(len(texts)), key=lambda place: -len(texts[place])), cores()
    shares = list(_shares([texts[place] for place in order], threads))
    return np.concatenate(in_threads(work, shares, threads))[np.argsort(order)]


def _shares(texts: list[str], threads: int) -> Iterator[list[str]]:
    """Shares shrink towards the end, so that the threads finish together."""
    left = sum(map(len, texts)) + _PER_TEXT * len(texts)
    least, start, held = min(max(left // threads, _SMALLEST_SHARE), _LAST_SHARE), 0, 0
    for end, text in enumerate(texts, 1):
        held += len(text) + _PER_TEXT
        if held >= min(max(left // (2 * threads), least), _LARGEST_SHARE) or end == len(texts):
            yield texts[start:end]
            start, left, held = end, left - held, 0
