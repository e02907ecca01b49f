"""What the routes share: the index, the threads that work on it, the default options and the metrics."""

import copy
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from ..context.llm import as_chat
from ..errors import InvalidInput
from ..index import Index
from ..models import EndpointReranker
from ..retrieval.options import DEPTH
from .batching import BatchingModel
from .bodies import Ranking
from .lanes import Lane, LoopLane
from .metrics import Metrics

_LONG_QUERY = 1000  # characters
_LARGE_BODY = 32_000  # bytes
_WORKING_THREADS = 2  # more would only contend for the interpreter
_WAITING_THREADS = 16  # for work that mostly waits for another machine
_QUEUED_WRITES = 16  # each holds its body in memory


class Service:
    def __init__(
        self, index: Index, defaults: Mapping[str, Any], llm: Any, writable: bool, queue: int, own_loop: bool
    ) -> None:
        if unknown := set(defaults) - (set(Ranking.model_fields) - {"where", "vector"}):
            raise InvalidInput(f"{min(unknown)!r} cannot be a default; for a filter, serve index.scoped(where)")
        if llm is not None:
            as_chat(llm)  # so that a wrong one shows now, and not as a caller's fault
        self.defaults = {name: value for name, value in defaults.items() if value is not None}
        self.llm, self.writable, self.metrics = llm, writable, Metrics(index)

        self._model = BatchingModel(index.model, self.metrics.embedding_batch)
        self.index = copy.copy(index)
        vars(self.index).pop("searcher", None)
        vars(self.index)["model"] = self._model

        is_local = index.store.folder is not None and (index.model.stored or {}).get("reloadable", True)
        reranks_remotely = isinstance(defaults.get("rerank"), EndpointReranker)
        threads = _WORKING_THREADS if is_local else _WAITING_THREADS
        self.quick = LoopLane(queue) if is_local and own_loop else Lane("search", threads, queue)
        self.slow = Lane("slow", _WAITING_THREADS if reranks_remotely else threads, queue)
        self.answers = Lane("ask", _WAITING_THREADS, min(queue, _WAITING_THREADS))
        self.writes = Lane("write", 1, min(queue, _QUEUED_WRITES))
        self.scrapes = Lane("metrics", 1, queue)  # metrics matter most when the other lanes are full

    def options(self, body: Ranking) -> dict[str, Any]:
        """The arguments for the library: the request's, over the server's defaults."""
        given = body.given()
        options = self.defaults | given
        if "fusion" in given and "alpha" not in given:  # the default alpha belongs to the default fusion
            options.pop("alpha", None)
        if given.get("rerank"):
            options["rerank"] = self.defaults.get("rerank") or True
        return options

    def lane_for(self, options: Mapping[str, Any], body_size: int, highlights: bool) -> Lane:
        """The quick lane takes the searches that ask for little."""
        reach = max(options.get("k", 0) + options.get("offset", 0), options.get("depth") or 0)
        costly = highlights or options.get("rerank") or reach > DEPTH or len(options["query"]) > _LONG_QUERY
        return self.slow if costly or (options.get("where") and body_size > _LARGE_BODY) else self.quick

    def expecting(self, options: Mapping[str, Any]) -> AbstractContextManager[None]:
        """While a request waits for its turn, its query may join another's call to the model."""
        query = options["query"]
        embeds = self._model and options.get("vector") is None and options.get("mode") != "sparse"
        return self._model.expecting(query) if embeds and 0 < len(query.strip()) <= _LONG_QUERY else nullcontext()
