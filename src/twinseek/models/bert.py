"""BERT (Devlin et al., 2019). RoBERTa and XLM-R differ from it only in how they number positions."""

from typing import Any

import numpy as np

from .card import Card, first_position
from .graph import Graph
from .library import ops


def feed(card: Card, weights: dict[str, np.ndarray], ids: np.ndarray, types: np.ndarray, mask: np.ndarray) -> list:
    """The graph's inputs for a batch. Table look-ups stay outside the graph, which keeps it small to load."""
    start = first_position(card.config)
    states = weights["embeddings.word_embeddings.weight"][ids].astype(np.float32, copy=False)
    states += weights["embeddings.position_embeddings.weight"][start : start + ids.shape[1]].astype(np.float32)
    states += weights["embeddings.token_type_embeddings.weight"][types].astype(np.float32, copy=False)
    return [states, mask]


def build(graph: Graph) -> Any:
    x = graph.norm(graph.input(-1, -1, graph.width), "embeddings.LayerNorm")
    mask = graph.input(-1, 1, 1, -1)
    for layer in range(graph.layers):
        name = f"encoder.layer.{layer}"
        keys = graph.split_heads(graph.linear(x, f"{name}.attention.self.key"))
        values = graph.split_heads(graph.linear(x, f"{name}.attention.self.value"))
        x = graph.needed(x, layer)
        queries = graph.split_heads(graph.linear(x, f"{name}.attention.self.query", scale=graph.head_width**-0.5))
        attended = graph.linear(graph.attend(queries, keys, values, mask), f"{name}.attention.output.dense")
        x = graph.norm(ops.add(attended, x), f"{name}.attention.output.LayerNorm")
        hidden = graph.activate(graph.linear(x, f"{name}.intermediate.dense"))
        x = graph.norm(ops.add(graph.linear(hidden, f"{name}.output.dense"), x), f"{name}.output.LayerNorm")
    return graph.finish(x)
