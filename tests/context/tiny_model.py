"""A small chat model, converted from the hub's safetensors to the GGUF file that llama.cpp reads."""

import json
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  gives NumPy the bfloat16 that the weights are in
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_gguf(path):
    config = _json("config.json")
    writer = gguf.GGUFWriter(path, "llama")
    for add, key in {
        writer.add_block_count: "num_hidden_layers",
        writer.add_context_length: "max_position_embeddings",
        writer.add_embedding_length: "hidden_size",
        writer.add_feed_forward_length: "intermediate_size",
        writer.add_head_count: "num_attention_heads",
        writer.add_head_count_kv: "num_key_value_heads",
        writer.add_rope_freq_base: "rope_theta",
        writer.add_layer_norm_rms_eps: "rms_norm_eps",
        writer.add_bos_token_id: "bos_token_id",
        writer.add_eos_token_id: "eos_token_id",
    }.items():
        add(float(config[key]) if key == "rope_theta" else config[key])
    _add_tokenizer(writer)
    _add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _json(name):
    return json.loads(Path(hf_hub_download(MODEL, name)).read_text())


def _add_tokenizer(writer):
    tokenizer = _json("tokenizer.json")
    ids = tokenizer["model"]["vocab"]
    kinds = [gguf.TokenType.NORMAL] * len(ids)
    for token in tokenizer["added_tokens"]:
        kinds[token["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_json("tokenizer_config.json")["chat_template"])


def _add_weights(writer, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    paired = np.arange(head).reshape(2, -1).T.ravel()  # llama.cpp rotates neighbouring dimensions, not halves
    for name, weights in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = weights.reshape(-1, head, weights.shape[1])[:, paired].reshape(weights.shape)
        precision = np.float32 if weights.ndim == 1 else np.float16
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.astype(precision))
