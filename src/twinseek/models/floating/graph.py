"""A transformer as an OpenVINO graph. Table look-ups stay outside it, which keeps it small to compile."""

from typing import Any

import numpy as np

from ..transformer import Affine, Transformer, floats
from .library import ops, ov

Node = Any
_MASKED = np.float32(-1e4)


def feed(model: Transformer, states: np.ndarray, present: np.ndarray) -> list[np.ndarray]:
    """The graph's inputs for padded states [batch, tokens, width], of which `present` marks the real tokens."""
    mask = np.where(present, np.float32(0), _MASKED)[:, None, None]
    if not model.thetas:
        return [states, mask]
    length = present.shape[1]
    band = np.where(np.abs(np.arange(1 - length, length)) <= model.reach, np.float32(0), _MASKED)
    angles = np.tile(model.angles(length), 2)[:, None, :, None]
    turns = [turn(kind).astype(np.float32) for kind in angles for turn in (np.cos, np.sin)]
    return [states, mask, mask + np.lib.stride_tricks.sliding_window_view(band, length)[::-1], *turns]


def build(model: Transformer, first_only: bool) -> Any:
    shapes = [[-1, -1, model.width], [-1, 1, 1, -1]]
    if model.thetas:
        shapes += [[-1, 1, -1, -1], *[[1, -1, 1, model.head_width]] * 4]
    inputs = [ops.parameter(shape, np.float32) for shape in shapes]
    x, masks, turns = inputs[0], inputs[1:3], (inputs[3:5], inputs[5:])
    for number, layer in enumerate(model.layers):
        normed = _normalize(x, layer.attention_norm, model.epsilon)
        x, mask = normed if model.post_norm or number == 0 else x, masks[layer.local]
        queries, keys, values = (
            ops.reshape(_project(normed, dense, scale), [0, 0, model.heads, model.head_width], True)
            for dense, scale in ((layer.query, model.head_width**-0.5), (layer.key, 1), (layer.value, 1))
        )
        if model.thetas:
            queries, keys = (_turn(part, turns[layer.local], model.head_width) for part in (queries, keys))
        if first_only and layer is model.layers[-1]:  # the other tokens' results would not be read
            x, queries, mask = (
                ops.slice(node, [0], [1], [1], [axis]) for node, axis in ((x, 1), (queries, 1), (mask, 2))
            )
        x = ops.add(_project(_attend(queries, keys, values, mask, model.width), layer.output), x)
        normed = _normalize(x, layer.feed_norm, model.epsilon)
        hidden = _activate(_project(normed, layer.up), model.activation)
        if layer.gate:
            hidden = ops.multiply(hidden, _project(normed, layer.gate))
        x = ops.add(_project(hidden, layer.down), normed if model.post_norm else x)
    return ov.Model([_normalize(x, model.final_norm, model.epsilon)], inputs)


def _constant(values: Any, scale: float = 1) -> Node:
    return ops.constant(floats(np.asarray(values)) * np.float32(scale))


def _biased(x: Node, bias: np.ndarray, scale: float = 1) -> Node:
    return ops.add(x, _constant(bias[None, None], scale)) if floats(bias).any() else x


def _project(x: Node, dense: Affine, scale: float = 1) -> Node:
    return _biased(ops.matmul(x, _constant(dense.weight, scale), False, True), dense.bias, scale)


def _normalize(x: Node, norm: Affine, epsilon: float) -> Node:
    return _biased(ops.multiply(ops.mvn(x, [2], True, epsilon, "inside_sqrt"), _constant(norm.weight)), norm.bias)


def _activate(x: Node, activation: str) -> Node:
    match activation:
        case "silu":
            return ops.swish(x)
        case "relu":
            return ops.relu(x)
        case _:
            return ops.gelu(x, "erf" if activation == "gelu" else "tanh")


def _turn(x: Node, turns: list[Node], width: int) -> Node:
    cosine, sine = turns
    low, high = ops.slice(x, [0], [width // 2], [1], [3]), ops.slice(x, [width // 2], [width], [1], [3])
    turned = ops.concat([ops.multiply(high, _constant(-1)), low], -1)
    return ops.add(ops.multiply(x, cosine), ops.multiply(turned, sine))


def _attend(queries: Node, keys: Node, values: Node, mask: Node, width: int) -> Node:
    """Plain products and softmax, which measured faster than the fused operator. The queries are already scaled."""
    scores = ops.matmul(ops.transpose(queries, [0, 2, 1, 3]), ops.transpose(keys, [0, 2, 3, 1]), False, False)
    mixed = ops.matmul(ops.softmax(ops.add(scores, mask), 3), ops.transpose(values, [0, 2, 1, 3]), False, False)
    return ops.reshape(ops.transpose(mixed, [0, 2, 1, 3]), [0, 0, width], True)
