"""Runs a transformer on the int8 kernels."""

from functools import cache
from math import prod

import numpy as np

from ..card import Card
from ..files import WEIGHTS
from ..transformer import Transformer
from .cache import cached_bytes
from .cpu import AVX2, VNNI, may_use_amx
from .dense import Dense
from .forward import SOURCES, Network, Scratch, forward
from .quantize import quantize, shapes
from .scratch import make_scratch
from .simd import BLOCK

_PROBE_LENGTHS = (0, 1, 1, 2, 2, 4, 8, 16, 32)  # short texts lose most to rounding
_NO_ENERGY = np.empty((0, 4, 0), np.float32)
_KEPT_TOKENS = 1024  # memory for a longer pass is freed after it


def can_run(model: Transformer) -> bool:
    return AVX2 and model.head_width % 32 == 0 and all(depth % BLOCK == 0 for _, depth in shapes(model))


class Int8Runtime:
    """It holds no thread or lock, so any thread may call it, and so may a forked child."""

    def __init__(
        self, card: Card, model: Transformer, first_only: bool, opening: list[int], closing: list[int]
    ) -> None:
        self._model, self._first_only = model, first_only
        self._turns = cache(self._make_turns)
        self._idle: list[Scratch] = []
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
                quantize(model, denses, self._probe(network, opening, closing))
            if not all(np.isfinite(array).all() for dense in denses for array in (dense.terms, network.norms)):
                raise card.files.damaged(WEIGHTS, "some weights are not finite")

        size = sum(np.dtype(kind).itemsize * prod(shape) for dense in self._layout for kind, shape in dense)
        key = card.files.revision + (".int8" if VNNI else ".int8-narrow")
        self._network = self._assemble(cached_bytes(key, SOURCES, size, fill))
        self.amx = may_use_amx() and self._amx_agrees()

    def __call__(self, states: np.ndarray, starts: np.ndarray) -> np.ndarray:
        if len(states) > _KEPT_TOKENS:
            return self._forward(self._network, make_scratch(self._model, len(states), self.amx), states, starts)
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = make_scratch(self._model, _KEPT_TOKENS, self.amx)
        final = self._forward(self._network, scratch, states, starts)
        self._idle.append(scratch)
        return final

    def _forward(
        self,
        network: Network,
        scratch: Scratch,
        states: np.ndarray,
        starts: np.ndarray,
        energy: np.ndarray = _NO_ENERGY,
    ) -> np.ndarray:
        scratch.states[: len(states)] = states
        turns = self._turns(1 << len(states).bit_length())
        rows = forward(network, scratch, starts, turns, self._first_only and energy is _NO_ENERGY, energy)
        return scratch.states[:rows].copy()

    def _amx_agrees(self) -> bool:
        """Both kinds of tile sum exactly, so they must agree to the bit. 40 rows need a tile of each height."""
        states = np.sin(np.arange(40 * self._model.width, dtype=np.float32)).reshape(40, -1)
        scratches = (make_scratch(self._model, 40, amx) for amx in (False, True))
        plain, tiled = (self._forward(self._network, scratch, states, np.array([0, 40])) for scratch in scratches)
        return np.array_equal(plain, tiled)

    def _assemble(self, content: np.ndarray) -> Network:
        model, denses, start = self._model, [], 0
        for dense in self._layout:
            arrays = []
            for kind, shape in dense:
                arrays.append(np.ndarray(shape, kind, content, start))
                start += arrays[-1].nbytes
            denses.append(Dense(*arrays))
        norms = [norm for layer in model.layers for norm in (layer.attention_norm, layer.feed_norm)]
        qkv, output, up, down = denses
        return Network(
            qkv,
            output,
            up,
            down,
            norms=np.array([norm.floats() for norm in (*norms, model.final_norm)]),
            local=np.array([layer.local for layer in model.layers], np.intp),
            post_norm=model.post_norm,
            reach=model.reach,
            epsilon=float(model.epsilon),
        )

    def _make_turns(self, length: int) -> np.ndarray:
        angles = self._model.angles(length).repeat(2, axis=2)
        angles[..., ::2] *= -1  # the first coordinate of a pair takes minus the sine
        return np.stack([np.cos(angles), np.sin(angles)], 1).astype(np.float32)

    def _probe(self, network: Network, opening: list[int], closing: list[int]) -> np.ndarray:
        """How loud each input of each dense layer is, on random tokens, so that no language or data set is favoured."""
        random = np.random.RandomState(0)
        energy = np.zeros((len(self._model.layers), 4, max(depth for _, depth in shapes(self._model))), np.float32)
        scratch = make_scratch(self._model, len(opening + closing) + max(_PROBE_LENGTHS), amx=False)
        for length in _PROBE_LENGTHS:
            ids = np.array([*opening, *random.randint(self._model.vocabulary, size=length), *closing], np.intp)
            states = self._model.look_up(ids, np.arange(len(ids)), np.zeros_like(ids))
            self._forward(network, scratch, states, np.array([0, len(ids)]), energy)
        return energy
