"""From token ids to one pooled vector for each sequence, on the runtime that suits the model and the CPU."""

from collections.abc import Callable, Iterator
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from ..errors import ModelError
from ..threads import cores
from . import bert, modernbert
from .card import Card
from .tokens import Tokenizer
from .weights import Weights

_BATCH_TOKENS = 1024


class Tokens(NamedTuple):
    ids: list[int]
    second: int | None = None  # where the second segment starts
    unpooled: int = 0  # leading tokens that are left out of the mean


class Encoder:
    def __init__(self, card: Card, tokenizer: Tokenizer, precision: str, first_only: bool) -> None:
        self._name, self._first_only = card.files.name, first_only
        self.weights = Weights(card.files)
        try:
            self._model = (modernbert if card.family == "modernbert" else bert).describe(card, self.weights)
        except LookupError as error:
            raise card.files.damaged("config.json", f"it lacks {error}") from error
        except (TypeError, ValueError) as error:
            raise card.files.damaged("config.json", error) from error
        self._run = self._runtime(card, tokenizer, precision)

    def _runtime(self, card: Card, tokenizer: Tokenizer, precision: str) -> Callable[..., np.ndarray]:
        """A function from the looked-up states of sequences, and where each starts, to their final states."""
        if precision == "int8":
            from .int8.runtime import Int8Runtime, can_run

            if can_run(self._model):
                return Int8Runtime(card, self._model, self._first_only, tokenizer.opening, tokenizer.closing)
        from .floating.runtime import FloatRuntime

        return FloatRuntime(self._model, self._first_only, cores())

    def encode(self, sequences: list[Tokens]) -> np.ndarray:
        """Each sequence's first state, or the mean of its states."""
        pooled = [self._encode(batch) for batch in _batches(sequences)]
        return np.concatenate(pooled) if pooled else np.empty((0, self._model.width), np.float32)

    def _encode(self, batch: list[Tokens]) -> np.ndarray:
        starts = [0, *accumulate(len(sequence.ids) for sequence in batch)]
        spans = list(zip(batch, starts, starts[1:], strict=False))
        ids = np.fromiter(chain.from_iterable(sequence.ids for sequence in batch), np.intp, starts[-1])
        positions, segments = np.arange(len(ids)), np.zeros(len(ids), np.intp)
        for sequence, start, end in spans:
            positions[start:end] -= start
            if sequence.second is not None:
                segments[start + sequence.second : end] = 1
        try:
            states = self._model.look_up(ids, positions, segments)
        except IndexError as error:
            raise ModelError(f"the tokenizer of {self._name} does not fit its weights; fetch it again") from error
        final = self._run(states, np.array(starts))
        if self._first_only:
            return final
        return np.array([final[start + sequence.unpooled : end].mean(0) for sequence, start, end in spans])


def _batches(sequences: list[Tokens]) -> Iterator[list[Tokens]]:
    batch: list[Tokens] = []
    longest = 0
    for sequence in sequences:
        longest = max(longest, len(sequence.ids))
        if batch and longest * (len(batch) + 1) > _BATCH_TOKENS:
            yield batch
            batch, longest = [], len(sequence.ids)
        batch.append(sequence)
    if batch:
        yield batch
