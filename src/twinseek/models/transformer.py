"""One description of a transformer encoder, which each architecture fills in and each runtime runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

BFLOAT16 = np.dtype("V2")  # NumPy has no such type, and the package that adds one takes a third of a second to import


def floats(stored: np.ndarray) -> np.ndarray:
    """Weights of any stored type as float32. A bfloat16 is the upper half of one."""
    if stored.dtype == BFLOAT16:
        return np.left_shift(stored.view(np.uint16), 16, dtype=np.uint32).view(np.float32)
    return stored.astype(np.float32, copy=False)


class Affine(NamedTuple):
    """The parameters of a dense layer or a layer norm, in their stored type."""

    weight: np.ndarray
    bias: np.ndarray

    def floats(self) -> "Affine":
        return Affine(floats(self.weight), floats(self.bias))


@dataclass(frozen=True)
class Layer:
    """Attention, then a feed-forward block. Each reads the states through its norm and adds its result to them."""

    attention_norm: Affine
    query: Affine
    key: Affine
    value: Affine
    output: Affine
    feed_norm: Affine
    up: Affine
    gate: Affine | None  # multiplies the activated `up`
    down: Affine
    local: bool = False  # whether attention sees only `reach` tokens to each side


@dataclass(frozen=True)
class Transformer:
    """With `post_norm`, a norm's output also replaces the states. The very first norm's always does."""

    look_up: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # ids, positions, segments -> float32 states
    vocabulary: int
    layers: list[Layer]
    final_norm: Affine
    post_norm: bool
    heads: int
    activation: str
    epsilon: float
    reach: int = 0
    thetas: tuple[float, ...] = ()  # the bases of rotary positions in global and in local layers

    def __post_init__(self) -> None:
        if not self.layers or self.heads < 1 or self.width % self.heads or self.reach < 0:
            raise ValueError("its numbers of layers and heads, its width and its window do not make a model")

    @property
    def width(self) -> int:
        return len(self.final_norm.weight)

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    def angles(self, length: int) -> np.ndarray:
        """How far rotary positions turn queries and keys: [global or local, position, pair of coordinates]."""
        speeds = np.array(self.thetas)[:, None] ** (-np.arange(0, self.head_width, 2) / self.head_width)
        return np.arange(length)[:, None] * speeds[:, None]
