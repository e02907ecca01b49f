"""BERT (Devlin et al., 2019). RoBERTa and XLM-R differ from it only in how they number positions."""

import numpy as np

from .card import Card, first_position
from .transformer import Layer, Transformer, floats
from .weights import Weights


def describe(card: Card, weights: Weights) -> Transformer:
    config = card.config
    width, inner, count = config["hidden_size"], config["intermediate_size"], config["num_hidden_layers"]
    words, places, kinds = (
        weights.tensor(f"embeddings.{table}_embeddings.weight", None, width)
        for table in ("word", "position", "token_type")
    )
    places = places[first_position(config) :]

    def look_up(ids: np.ndarray, positions: np.ndarray, segments: np.ndarray) -> np.ndarray:
        states = floats(words[ids])
        states += floats(places[positions])
        states += floats(kinds[segments])
        return states

    names = [f"encoder.layer.{number}" for number in range(count)]
    norms = ["embeddings.LayerNorm", *(f"{name}.output.LayerNorm" for name in names)]
    layers = [
        Layer(
            attention_norm=weights.affine(norm, width),
            query=weights.affine(f"{name}.attention.self.query", width, width),
            key=weights.affine(f"{name}.attention.self.key", width, width),
            value=weights.affine(f"{name}.attention.self.value", width, width),
            output=weights.affine(f"{name}.attention.output.dense", width, width),
            feed_norm=weights.affine(f"{name}.attention.output.LayerNorm", width),
            up=weights.affine(f"{name}.intermediate.dense", inner, width),
            gate=None,
            down=weights.affine(f"{name}.output.dense", width, inner),
        )
        for name, norm in zip(names, norms, strict=False)
    ]
    return Transformer(
        look_up,
        len(words),
        layers,
        final_norm=weights.affine(norms[-1], width),
        post_norm=True,
        heads=config["num_attention_heads"],
        activation=card.activation,
        epsilon=config.get("layer_norm_eps", 1e-12),
    )


def classify(card: Card, weights: Weights, states: np.ndarray) -> np.ndarray:
    """A cross-encoder's logit, from the state of each sequence's first token."""
    width = states.shape[1]

    def dense(x: np.ndarray, name: str, outputs: int) -> np.ndarray:
        weight, bias = weights.affine(name, outputs, width).floats()
        return np.einsum("bi,oi->bo", x, weight) + bias

    first, last = (
        ("pooler.dense", "classifier") if card.family == "bert" else ("classifier.dense", "classifier.out_proj")
    )
    return dense(np.tanh(dense(states, first, width)), last, 1)[:, 0]
