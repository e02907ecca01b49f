"""Runs an encoder on batches of token ids, one batch on each core."""

import os
import queue
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from . import bert, modernbert
from .card import Card
from .graph import Graph
from .library import ov
from .weights import read_weights

BATCH_TOKENS = 512


class Tokens(NamedTuple):
    ids: list[int]
    second: int | None = None  # where the second segment starts
    unpooled: int = 0  # leading tokens that are left out of the mean


class Encoder:
    def __init__(self, card: Card, first_only: bool) -> None:
        self._card, self._first_only = card, first_only
        self._architecture = modernbert if card.family == "modernbert" else bert
        self.weights = read_weights(card.files)
        core = ov.Core()
        bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._cores = len(os.sched_getaffinity(0))
        self._compiled = core.compile_model(
            self._architecture.build(Graph(card, self.weights, first_only)),
            "CPU",
            {
                "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
                "NUM_STREAMS": self._cores,
                "ENABLE_CPU_PINNING": False,
            },
        )
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(self._cores):
            self._idle.put(self._compiled.create_infer_request())

    def encode(self, sequences: Sequence[Tokens]) -> np.ndarray:
        pooled = np.empty((len(sequences), self._card.config["hidden_size"]), np.float32)

        def run(batch: list[int]) -> None:
            pooled[batch] = self._infer([sequences[place] for place in batch])

        batches = list(_batches([len(sequence.ids) for sequence in sequences]))
        if len(batches) == 1:
            run(batches[0])
        else:
            with ThreadPoolExecutor(self._cores) as pool:
                list(pool.map(run, batches))
        return pooled

    def _infer(self, batch: list[Tokens]) -> np.ndarray:
        shape = (len(batch), len(batch[0].ids))
        ids, types = np.zeros((2, *shape), np.intp)
        mask, shares = np.full(shape, -1e4, np.float32), np.zeros(shape, np.float32)
        for row, (tokens, second, unpooled) in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 0
            shares[row, unpooled : len(tokens)] = 1
            if second is not None:
                types[row, second:] = 1
        inputs = self._architecture.feed(self._card, self.weights, ids, types, mask[:, None, None])
        request = self._idle.get()
        try:
            states = request.infer(inputs, share_inputs=True, share_outputs=True)[0]
            return states[:, 0].copy() if self._first_only else np.einsum("bt,btw->bw", shares, states)
        finally:
            self._idle.put(request)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        size = max(1, BATCH_TOKENS // lengths[order[start]])
        yield order[start : start + size]
        start += size
