"""The parts that transformer encoders share, as OpenVINO operations."""

from typing import Any

import numpy as np

from .card import Card
from .library import ops, ov

Node = Any


def constant(values: Any) -> Node:
    return ops.constant(np.asarray(values, np.float32))


class Graph:
    """Builds one model's graph. States are [batch, tokens, width]."""

    def __init__(self, card: Card, weights: dict[str, np.ndarray], first_only: bool) -> None:
        self.card = card
        self.weights = weights
        self.first_only = first_only
        self.width: int = card.config["hidden_size"]
        self.heads: int = card.config["num_attention_heads"]
        self.layers: int = card.config["num_hidden_layers"]
        self.head_width = self.width // self.heads
        self._inputs: list[Node] = []

    def input(self, *shape: int) -> Node:
        self._inputs.append(ops.parameter(list(shape), np.float32))
        return self._inputs[-1]

    def finish(self, states: Node) -> Any:
        return ov.Model([states], self._inputs)

    def linear(self, x: Node, name: str, rows: slice = slice(None), scale: float = 1.0) -> Node:
        """The dense layer `name`, or some rows of it."""
        weight = self.weights[f"{name}.weight"][rows].astype(np.float32) * scale
        y = ops.matmul(x, constant(weight), False, True)
        bias = self.weights.get(f"{name}.bias")
        return y if bias is None else ops.add(y, constant(bias[rows].astype(np.float32)[None, None] * scale))

    def norm(self, x: Node, name: str) -> Node:
        epsilon = self.card.config.get("norm_eps") or self.card.config.get("layer_norm_eps", 1e-12)
        y = ops.multiply(ops.mvn(x, [2], True, epsilon, "inside_sqrt"), constant(self.weights[f"{name}.weight"]))
        bias = self.weights.get(f"{name}.bias")
        return y if bias is None else ops.add(y, constant(bias))

    def activate(self, x: Node) -> Node:
        match self.card.activation:
            case "silu":
                return ops.swish(x)
            case "relu":
                return ops.relu(x)
            case name:
                return ops.gelu(x, "erf" if name == "gelu" else "tanh")

    def split_heads(self, x: Node) -> Node:
        """To [batch, tokens, heads, head width]."""
        return ops.reshape(x, [0, 0, self.heads, self.head_width], True)

    def attend(self, queries: Node, keys: Node, values: Node, mask: Node) -> Node:
        """Attention over split heads. The queries are already scaled; the mask is added to the scores."""
        scores = ops.matmul(ops.transpose(queries, [0, 2, 1, 3]), ops.transpose(keys, [0, 2, 3, 1]), False, False)
        mixed = ops.matmul(ops.softmax(ops.add(scores, mask), 3), ops.transpose(values, [0, 2, 1, 3]), False, False)
        return ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [0, 0, self.width], True)

    def needed(self, x: Node, layer: int, axis: int = 1) -> Node:
        """A model that is read at its first token needs its last layer for that token alone."""
        return ops.slice(x, [0], [1], [1], [axis]) if self.first_only and layer == self.layers - 1 else x
