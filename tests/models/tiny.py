"""Small models with random weights, as folders in the Hugging Face layout."""

import json
import string
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *string.ascii_lowercase, *(f"##{c}" for c in string.ascii_lowercase)]
_CLS, _SEP = (["[CLS]", 2], ["[SEP]", 3])
TOKENIZER = {
    "version": "1.0",
    "truncation": {"max_length": 8, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},  # to be ignored
    "padding": None,
    "added_tokens": [],
    "normalizer": {"type": "Lowercase"},
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "post_processor": {"type": "BertProcessing", "cls": _CLS, "sep": _SEP},
    "decoder": None,
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {token: number for number, token in enumerate(VOCABULARY)},
    },
}


def letters(count, seed=0):
    """A text of this many tokens."""
    return " ".join(np.random.default_rng([seed, count]).choice(list(string.ascii_lowercase), count))


def _bert_shapes(config):
    width, inner = config["hidden_size"], config["intermediate_size"]
    tables = {"word": len(VOCABULARY), "position": config["max_position_embeddings"], "token_type": 2}
    layer = {f"attention.self.{part}": (width, width) for part in ("query", "key", "value")} | {
        "attention.output.dense": (width, width),
        "attention.output.LayerNorm": (width,),
        "intermediate.dense": (inner, width),
        "output.dense": (width, inner),
        "output.LayerNorm": (width,),
    }
    return {
        **{f"embeddings.{table}_embeddings": (rows, width) for table, rows in tables.items()},
        "embeddings.LayerNorm": (width,),
        **{f"encoder.layer.{n}.{part}": layer[part] for n in range(config["num_hidden_layers"]) for part in layer},
    }


def _modernbert_shapes(config):
    width, inner = config["hidden_size"], config["intermediate_size"]
    layer = {"attn.Wqkv": (3 * width, width), "attn.Wo": (width, width), "attn_norm": (width,), "mlp_norm": (width,)}
    layer |= {"mlp.Wi": (2 * inner, width), "mlp.Wo": (width, inner)}
    shapes = {f"layers.{n}.{part}": layer[part] for n in range(config["num_hidden_layers"]) for part in layer}
    del shapes["layers.0.attn_norm"]
    return shapes | {
        "embeddings.tok_embeddings": (len(VOCABULARY), width),
        "embeddings.norm": (width,),
        "final_norm": (width,),
    }


def tiny_model(folder, model_type="bert", pooling="mean", dtype=np.float32, head=None, files=None, **config):
    """`head` gives further layers' shapes by name; `files`, further JSON files."""
    config = {
        "model_type": model_type,
        "vocab_size": len(VOCABULARY),
        "hidden_size": 128,
        "intermediate_size": 256,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": 300,
        "type_vocab_size": 2,
        "pad_token_id": 0,
    } | config
    random, tensors = np.random.default_rng(0), {}
    modern = model_type == "modernbert"
    for name, shape in ((_modernbert_shapes if modern else _bert_shapes)(config) | (head or {})).items():
        noise = random.normal(size=shape)
        tensors[f"{name}.weight"] = 1 + 0.1 * noise if len(shape) == 1 else noise / np.sqrt(shape[1])
        if not modern and not name.endswith("_embeddings"):
            tensors[f"{name}.bias"] = 0.1 * random.normal(size=shape[0])
    contents = {
        "config.json": config,
        "tokenizer.json": TOKENIZER,
        "tokenizer_config.json": {"tokenizer_class": "BertTokenizer", "do_lower_case": True, "pad_token": "[PAD]"},
    }
    if pooling:
        contents["modules.json"] = [
            {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for number, (path, kind) in enumerate([("", "Transformer"), ("1_Pooling", "Pooling")])
        ]
        contents["1_Pooling/config.json"] = {"word_embedding_dimension": config["hidden_size"], "pooling_mode": pooling}
    for name, content in (contents | (files or {})).items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(json.dumps(content))
    save_file({name: tensor.astype(dtype) for name, tensor in tensors.items()}, Path(folder, "model.safetensors"))
    return Path(folder)
