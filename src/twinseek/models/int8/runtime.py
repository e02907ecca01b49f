"""Runs a transformer on the int8 kernels."""

from functools import cache
from math import prod

import numpy as np

from ..card import Card
from ..files import WEIGHTS
from ..transformer import Transformer
from .cache import cached_bytes
from .forward import Dense, Network, forward
from .quantize import quantize, shapes
from .simd import BLOCK, FEATURES

_LAYOUT = 1  # raise it when `quantize` or the probe changes, as older files would still be read
_PROBE_LENGTHS = (0, 1, 1, 2, 2, 4, 8, 16, 32)  # short texts lose most to rounding
_NO_ENERGY = np.empty((0, 4, 0), np.float32)
_TANH_GELU = (1.595769, 0.0713548, 0)
# Each activation as x·sigmoid(ax + bx³ + cx⁵). The fit to GELU is within 3e-5.
_CURVES = {
    "gelu": (1.595016, 0.0740113, -0.000703036),
    "gelu_new": _TANH_GELU,
    "gelu_pytorch_tanh": _TANH_GELU,
    "silu": (1, 0, 0),
    "relu": (1e6, 0, 0),
}


def can_run(model: Transformer) -> bool:
    return "avx2" in FEATURES and model.head_width % 32 == 0 and all(depth % BLOCK == 0 for _, depth in shapes(model))


class Int8Runtime:
    """It holds no thread, lock or buffer, so any thread may call it, and so may a forked child."""

    def __init__(
        self, card: Card, model: Transformer, first_only: bool, opening: list[int], closing: list[int]
    ) -> None:
        self._model, self._first_only = model, first_only
        self._turns = cache(self._make_turns)
        layers = len(model.layers)
        self._layout = [
            [(np.int8, (layers, outputs * depth)), (np.float32, (layers, 3, outputs)), (np.float32, (layers, depth))]
            for outputs, depth in shapes(model)
        ]

        def fill(content: np.ndarray) -> None:
            network = self._assemble(content)
            denses = list(network[:4])
            with np.errstate(invalid="ignore"):
                quantize(model, denses)
                quantize(model, denses, self._probe(network, card.config["vocab_size"], opening, closing))
            if not all(np.isfinite(array).all() for dense in denses for array in (dense.terms, network.norms)):
                raise card.files.damaged(WEIGHTS, "some weights are not finite")

        size = sum(np.dtype(kind).itemsize * prod(shape) for dense in self._layout for kind, shape in dense)
        self._network = self._assemble(cached_bytes(f"{card.files.revision}.int8-{_LAYOUT}", size, fill))

    def __call__(self, states: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return forward(
            self._network, states, starts, self._turns(1 << len(states).bit_length()), self._first_only, _NO_ENERGY
        )

    def _assemble(self, content: np.ndarray) -> Network:
        model, denses, start = self._model, [], 0
        for dense in self._layout:
            arrays = []
            for kind, shape in dense:
                arrays.append(np.ndarray(shape, kind, content, start))
                start += arrays[-1].nbytes
            denses.append(Dense(*arrays))
        norms = [norm for layer in model.layers for norm in (layer.attention_norm, layer.feed_norm)]
        return Network(
            *denses,
            norms=np.array([norm.floats() for norm in (*norms, model.final_norm)]),
            local=np.array([layer.local for layer in model.layers], np.intp),
            activation=np.array(_CURVES[model.activation], np.float32) / -np.log(np.float32(2)),
            post_norm=model.post_norm,
            head_width=model.head_width,
            reach=model.reach,
            epsilon=float(model.epsilon),
        )

    def _make_turns(self, length: int) -> np.ndarray:
        angles = self._model.angles(length).repeat(2, axis=2)
        angles[..., ::2] *= -1  # the first coordinate of a pair takes minus the sine
        return np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)

    def _probe(self, network: Network, vocabulary: int, opening: list[int], closing: list[int]) -> np.ndarray:
        """How loud each input of each dense layer is, on random tokens, so that no language or data set is favoured."""
        random = np.random.RandomState(0)
        energy = np.zeros((len(self._model.layers), 4, max(depth for _, depth in shapes(self._model))), np.float32)
        for length in _PROBE_LENGTHS:
            ids = np.array([*opening, *random.randint(vocabulary, size=length), *closing], np.intp)
            states = self._model.look_up(ids, np.arange(len(ids)), np.zeros_like(ids))
            forward(network, states, np.array([0, len(ids)]), self._turns(64), False, energy)
        return energy
