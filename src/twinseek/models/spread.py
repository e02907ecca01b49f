"""Spreads texts over the cores. Each core tokenises and encodes its own share, so neither step waits for the other."""

from collections.abc import Callable, Iterator

import numpy as np

from ..threads import cores, in_threads

# Characters in a share. Each share reads all the weights once, and below the first a thread costs more than it saves.
_SMALLEST_SHARE, _LAST_SHARE, _LARGEST_SHARE = 100, 400, 1600
_PER_TEXT = 8  # special tokens, counted as characters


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
