"""What the kernels compute, in plain NumPy."""

import math

import numpy as np

from twinseek.models.transformer import floats

ACTIVATIONS = {
    "gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / np.sqrt(2))) / 2,
    "gelu_new": lambda x: x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2,
    "silu": lambda x: x / (1 + np.exp(-x)),
    "relu": lambda x: np.maximum(x, 0),
}


def cosines(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def attention(queries, keys, values, heads, reach):
    """The queries are already scaled."""
    queries, keys, values = (part.reshape(len(part), heads, -1).swapaxes(0, 1) for part in (queries, keys, values))
    places = np.arange(keys.shape[1])
    scores = np.where(abs(places[:, None] - places) <= reach, queries @ keys.swapaxes(1, 2), -np.inf)
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    return (shares / shares.sum(-1, keepdims=True) @ values).swapaxes(0, 1).reshape(len(places), -1)


def forward(model, x):
    """The final states of one sequence."""

    def normalize(x, norm):
        standard = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + model.epsilon)
        return standard * floats(norm.weight) + floats(norm.bias)

    def project(x, dense):
        return x @ floats(dense.weight).T + floats(dense.bias)

    def turn(x, local):
        if not model.thetas:
            return x
        low, high = np.split(x.reshape(len(x), model.heads, -1), 2, -1)
        turned = (low + 1j * high) * np.exp(1j * model.angles(len(x))[int(local)])[:, None]
        return np.concatenate([turned.real, turned.imag], -1).reshape(x.shape)

    x = x.astype(float)
    for number, layer in enumerate(model.layers):
        normed = normalize(x, layer.attention_norm)
        x = normed if model.post_norm or number == 0 else x
        queries, keys = (turn(project(normed, dense), layer.local) for dense in (layer.query, layer.key))
        reach = model.reach if layer.local else len(x)
        mixed = attention(queries / np.sqrt(model.head_width), keys, project(normed, layer.value), model.heads, reach)
        x = x + project(mixed, layer.output)
        normed = normalize(x, layer.feed_norm)
        hidden = ACTIVATIONS[model.activation](project(normed, layer.up))
        hidden *= project(normed, layer.gate) if layer.gate else 1
        x = project(hidden, layer.down) + (normed if model.post_norm else x)
    return normalize(x, model.final_norm)


def embed(embedder, text):
    """A native embedder's vector for a text within its window, not normalised."""
    tokenizer, model = embedder._tokenizer(), embedder._encoder()._model
    ids = np.array(tokenizer.opening + tokenizer.ids(text) + tokenizer.closing)
    final = forward(model, model.look_up(ids, np.arange(len(ids)), np.zeros_like(ids)))
    return final[0] if embedder._card.pooling == "cls" else final.mean(0)
