"""Spreads texts over the cores. Each core tokenises and encodes its own share, so neither step waits for the other."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

_SMALLEST_SHARE, _LARGEST_SHARE = 100, 1200  # characters: below, threads cost more than they save
_PER_TEXT = 8  # special tokens, counted as characters


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(work: Callable[[list[str]], np.ndarray], texts: list[str]) -> np.ndarray:
    """What `work(texts)` would give, one row for each text. A fault or Ctrl-C drops the shares not yet begun."""
    if len(texts) < 2:
        return work(texts)
    sizes = np.fromiter(map(len, texts), np.intp, len(texts)) + _PER_TEXT
    order = np.argsort(-sizes, kind="stable")  # the longest first, so that the cores finish together
    before, workers = np.cumsum(sizes[order]) - sizes[order], cores()
    size = np.clip(sizes.sum() // workers + 1, _SMALLEST_SHARE, _LARGEST_SHARE)
    shares = np.split(order, np.flatnonzero(np.diff(before // size)) + 1)
    if len(shares) == 1:
        return work(texts)
    pool = ThreadPoolExecutor(workers, "twinseek-model")
    try:
        rows = np.concatenate(list(pool.map(lambda share: work([texts[place] for place in share]), shares)))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return rows[np.argsort(order)]
