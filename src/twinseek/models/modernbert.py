"""ModernBERT (Warner et al., 2024): rotary positions, gated feed-forward layers, local and global attention."""

from .card import Card
from .transformer import Affine, Layer, Transformer, floats
from .weights import Weights

_THETAS = {"full_attention": ("global_rope_theta", 160_000.0), "sliding_attention": ("local_rope_theta", 10_000.0)}


def describe(card: Card, weights: Weights) -> Transformer:
    config = card.config
    width, inner = config["hidden_size"], config["intermediate_size"]
    words = weights.tensor("embeddings.tok_embeddings.weight", None, width)

    def split(name: str, parts: int, outputs: int) -> list[Affine]:
        weight, bias = weights.affine(name, parts * outputs, width)
        return list(map(Affine, weight.reshape(parts, outputs, width), bias.reshape(parts, outputs)))

    def layer(number: int) -> Layer:
        name, kinds = f"layers.{number}", config.get("layer_types")
        query, key, value = split(f"{name}.attn.Wqkv", 3, width)
        up, gate = split(f"{name}.mlp.Wi", 2, inner)
        return Layer(
            attention_norm=weights.affine(f"{name}.attn_norm" if number else "embeddings.norm", width),
            query=query,
            key=key,
            value=value,
            output=weights.affine(f"{name}.attn.Wo", width, width),
            feed_norm=weights.affine(f"{name}.mlp_norm", width),
            up=up,
            gate=gate,
            down=weights.affine(f"{name}.mlp.Wo", width, inner),
            local=kinds[number] != "full_attention"
            if kinds
            else number % config.get("global_attn_every_n_layers", 3) > 0,
        )

    rope = config.get("rope_parameters") or {}
    return Transformer(
        lambda ids, positions, segments: floats(words[ids]),
        len(words),
        [layer(number) for number in range(config["num_hidden_layers"])],
        final_norm=weights.affine("final_norm", width),
        post_norm=False,
        heads=config["num_attention_heads"],
        activation=card.activation,
        epsilon=config.get("norm_eps", 1e-5),
        reach=config.get("local_attention", 128) // 2,
        thetas=tuple(
            rope.get(kind, {}).get("rope_theta") or config.get(key) or usual for kind, (key, usual) in _THETAS.items()
        ),
    )
