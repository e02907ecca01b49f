"""ModernBERT (Warner et al., 2024): rotary positions, gated feed-forward layers, local and global attention."""

from functools import lru_cache
from typing import Any

import numpy as np

from .card import Card
from .graph import Graph, Node, constant
from .library import ops

_KINDS = {"full_attention": ("global_rope_theta", 160_000.0), "sliding_attention": ("local_rope_theta", 10_000.0)}


def feed(card: Card, weights: dict[str, np.ndarray], ids: np.ndarray, types: np.ndarray, mask: np.ndarray) -> list:
    """The graph's inputs for a batch."""
    config, length = card.config, ids.shape[1]
    reach = config.get("local_attention", 128) // 2
    band = np.where(np.abs(np.arange(1 - length, length)) <= reach, np.float32(0), np.float32(-1e4))
    local_mask = mask + np.lib.stride_tricks.sliding_window_view(band, length)[::-1]
    inputs = [weights["embeddings.tok_embeddings.weight"][ids].astype(np.float32, copy=False), mask, local_mask]
    for kind, (key, default) in _KINDS.items():
        theta = (config.get("rope_parameters") or {}).get(kind, {}).get("rope_theta") or config.get(key) or default
        inputs += _rotation(theta, config["hidden_size"] // config["num_attention_heads"], length)
    return inputs


@lru_cache(maxsize=256)
def _rotation(theta: float, width: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    angles = np.tile(np.outer(np.arange(length), theta ** (-np.arange(0, width, 2) / width)), 2)[None, :, None]
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def _rotate(x: Node, cos: Node, sin: Node, width: int) -> Node:
    low, high = ops.slice(x, [0], [width // 2], [1], [3]), ops.slice(x, [width // 2], [width], [1], [3])
    turned = ops.concat([ops.multiply(high, constant(-1)), low], -1)
    return ops.add(ops.multiply(x, cos), ops.multiply(turned, sin))


def build(graph: Graph) -> Any:
    config, width, head = graph.card.config, graph.width, graph.head_width
    inner = config["intermediate_size"]
    every = config.get("global_attn_every_n_layers", 3)
    kinds = config.get("layer_types") or [list(_KINDS)[layer % every > 0] for layer in range(graph.layers)]
    x = graph.norm(graph.input(-1, -1, width), "embeddings.norm")
    masks = dict(zip(_KINDS, (graph.input(-1, 1, 1, -1), graph.input(-1, 1, -1, -1)), strict=True))
    rotations = {kind: (graph.input(1, -1, 1, head), graph.input(1, -1, 1, head)) for kind in _KINDS}
    for layer, kind in enumerate(kinds):
        name = f"layers.{layer}"
        normed = graph.norm(x, f"{name}.attn_norm") if layer else x
        queries, keys, values = (
            graph.split_heads(graph.linear(normed, f"{name}.attn.Wqkv", slice(part * width, (part + 1) * width), scale))
            for part, scale in enumerate((head**-0.5, 1, 1))
        )
        queries, keys = (_rotate(part, *rotations[kind], head) for part in (queries, keys))
        attended = graph.attend(graph.needed(queries, layer), keys, values, graph.needed(masks[kind], layer, axis=2))
        x = ops.add(graph.linear(attended, f"{name}.attn.Wo"), graph.needed(x, layer))
        normed = graph.norm(x, f"{name}.mlp_norm")
        hidden = graph.activate(graph.linear(normed, f"{name}.mlp.Wi", slice(inner)))
        gated = ops.multiply(hidden, graph.linear(normed, f"{name}.mlp.Wi", slice(inner, None)))
        x = ops.add(graph.linear(gated, f"{name}.mlp.Wo"), x)
    return graph.finish(graph.norm(x, "final_norm"))
