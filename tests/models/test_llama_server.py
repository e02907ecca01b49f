"""Endpoints on llama.cpp's real server, running the same models as twinseek does."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import gguf
import httpx
import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.conftest import MINILM
from tests.models.texts import PARAGRAPHS, QUERIES
from twinseek import EndpointReranker, OpenAIEmbedder, load_embedder, load_reranker
from twinseek.errors import ModelError
from twinseek.models import DEFAULT_RERANKER
from twinseek.models.files import locate


def write_gguf(name, path):
    files, writer = locate(name), gguf.GGUFWriter(path, "bert")
    config, vocabulary = files.read("config.json"), files.read("tokenizer.json")["model"]["vocab"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_tokenizer_model("bert")
    writer.add_token_type_count(2)
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_token_list([it[2:] if it[:2] == "##" else it if it[0] + it[-1] == "[]" else f"▁{it}" for it in tokens])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    head = {"pooler.dense": "cls", "classifier": "cls.output"} if files.is_classifier else {}
    files.fetch("model.safetensors")
    for full_name, tensor in load_file(files.folder / "model.safetensors").items():
        layer, _, part = full_name.removeprefix("bert.").rpartition(".")
        if known := head.get(layer) or (not layer.startswith("pooler") and names.get_name(layer)):
            writer.add_tensor(f"{known}.{part}", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def serving(tmp_path, monkeypatch):
    if not (program := os.environ.get("TWINSEEK_TEST_LLAMA_SERVER")):
        (pytest.fail if os.environ.get("TWINSEEK_TEST_SKIP_NOTHING") else pytest.skip)("no llama-server is named")
    monkeypatch.setenv("LLAMA_KEY", "a-test-key")

    @contextmanager
    def serving(name, *options):
        write_gguf(name, tmp_path / "model.gguf")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [program, "-m", tmp_path / "model.gguf", "--offline", "--host", "127.0.0.1", "--port", str(port)]
        with subprocess.Popen([*command, "--threads", "1", "--api-key", "a-test-key", *options]) as server:
            try:
                while not _healthy(f"http://127.0.0.1:{port}"):
                    assert server.poll() is None
                    time.sleep(0.1)
                yield f"http://127.0.0.1:{port}/v1"
            finally:
                server.kill()

    return serving


def _healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health").is_success


def test_its_embeddings_are_twinseeks(serving):
    with serving(MINILM, "--embeddings", "--pooling", "mean") as url:
        embedder = OpenAIEmbedder("minilm", base_url=url, api_key_env="LLAMA_KEY", batch_size=4, retries=0)
        vectors = embedder.embed_documents(PARAGRAPHS[:10])
        with pytest.raises(ModelError, match=r"too large|larger than"):
            embedder.embed_documents(["word " * 2000])
        with pytest.raises(ModelError, match="401"):
            OpenAIEmbedder("minilm", base_url=url).embed_queries(["a"])
    assert (vectors * load_embedder(MINILM).embed_documents(PARAGRAPHS[:10])).sum(1).min() > 0.998


def test_its_reranker_picks_the_same_passage(serving):
    """Only that: llama.cpp gives both texts of a pair the same segment, so its scores are others."""
    texts = ["The office opens at nine.", "Card numbers are protected by tokenization.", "Parcels ship in two days."]
    with serving(DEFAULT_RERANKER, "--reranking") as url:
        scores = EndpointReranker("minilm", url=f"{url}/rerank", api_key_env="LLAMA_KEY").score(QUERIES[0], texts)
    assert np.argmax(scores) == np.argmax(load_reranker().score(QUERIES[0], texts)) == 1
