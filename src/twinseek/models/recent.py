"""The vectors of recent queries, so that the next page of results does not run the model again."""

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress

import numpy as np

QUERIES = 256


class RecentQueries:
    """A least-recently-used cache before a batched function. Each step on the dict is atomic, so it needs no lock."""

    def __init__(self, embed: Callable[[list[str]], np.ndarray]) -> None:
        self._embed = embed
        self._vectors: OrderedDict[str, np.ndarray] = OrderedDict()

    def embed(self, texts: list[str]) -> np.ndarray:
        if not texts:
            return self._embed(texts)
        found = {text: vector for text in texts if (vector := self._vectors.get(text)) is not None}
        if missing := [text for text in dict.fromkeys(texts) if text not in found]:
            found.update(zip(missing, self._embed(missing), strict=True))
        for text in list(found)[-QUERIES:]:
            self._vectors.pop(text, None)
            self._vectors[text] = found[text].copy()  # a view would keep its whole batch alive
        with suppress(KeyError):
            while len(self._vectors) > QUERIES:
                self._vectors.popitem(last=False)
        return np.array([found[text] for text in texts])
