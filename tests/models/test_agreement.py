"""twinseek's own runtimes beside sentence-transformers in float32."""

from functools import lru_cache

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sentence_transformers import CrossEncoder, SentenceTransformer

from tests.conftest import MINILM
from tests.models.texts import ODD, PARAGRAPHS, QUERIES
from tests.models.tiny import letters, tiny_model
from twinseek import load_embedder, load_reranker
from twinseek.models import DEFAULT_EMBEDDER, DEFAULT_RERANKER, MULTILINGUAL_EMBEDDER
from twinseek.models.native import NativeEmbedder, NativeReranker

E5 = "intfloat/e5-small-v2"
PARAPHRASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FLOAT32 = {"device": "cpu", "model_kwargs": {"dtype": torch.float32}}
LONG = " ".join(PARAGRAPHS[:12])  # past ModernBERT's local window
both_precisions = pytest.mark.parametrize("precision", ["int8", "float"])


@lru_cache(maxsize=1)
def expected_vectors(name):
    model = SentenceTransformer(name, **FLOAT32)
    asking, telling = ("query: ", "passage: ") if name == E5 else ("", "")
    queries = [*QUERIES, *ODD, LONG]
    passages = [text for text in PARAGRAPHS[:12] + ODD if len(model.tokenizer(text).input_ids) < model.max_seq_length]
    options = {"normalize_embeddings": True, "batch_size": 4}
    return [
        (texts, model.encode(texts, prompt=it, **options)) for texts, it in ((queries, asking), (passages, telling))
    ]


@both_precisions
@pytest.mark.parametrize("name", [DEFAULT_EMBEDDER, MINILM, E5, PARAPHRASE, MULTILINGUAL_EMBEDDER])
def test_embedders_agree(name, precision):
    embedder = load_embedder(name, precision=precision)
    assert isinstance(embedder, NativeEmbedder)
    methods = embedder.embed_queries, embedder.embed_documents
    for embed, (texts, expected) in zip(methods, expected_vectors(name), strict=True):
        vectors = embed(texts)
        cosines = (vectors * expected).sum(1)
        print(f"{cosines.min():.5f}")
        assert vectors.dtype == np.float32
        assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
        assert cosines.min() >= 0.998, texts[cosines.argmin()]


@lru_cache(maxsize=1)
def expected_scores():
    model, texts = CrossEncoder(DEFAULT_RERANKER, **FLOAT32), PARAGRAPHS[:16] + ODD[2:]
    cases = [(query, texts) for query in QUERIES[::3]] + [(QUERIES[0], [LONG * 3]), (LONG * 3, [LONG * 2, "cards"])]
    options = {"activation_fn": torch.nn.Identity(), "batch_size": 4}
    return [(query, texts, model.predict([(query, text) for text in texts], **options)) for query, texts in cases]


@both_precisions
def test_the_cross_encoder_agrees(precision):
    """Its logits span about 20."""
    reranker = load_reranker(precision=precision)
    assert isinstance(reranker, NativeReranker)
    for query, texts, expected in expected_scores():
        scores = reranker.score(query, texts)
        print(f"{abs(scores - expected).max():.3f}")
        assert scores == pytest.approx(expected, abs=0.2)


PROMPTS = {"config_sentence_transformers.json": {"prompts": {"query": "q u ", "document": "d "}}}
UNPOOLED = {"word_embedding_dimension": 128, "pooling_mode": "mean", "include_prompt": False}
VARIANTS = {
    "roberta": {"model_type": "roberta"},
    "xlm-roberta, first token": {"model_type": "xlm-roberta", "pooling": "cls"},
    "no pooling files": {"pooling": None},
    "prompts": {"files": PROMPTS},
    "prompts left out of the mean": {"files": PROMPTS | {"1_Pooling/config.json": UNPOOLED}},
    "modernbert": {"model_type": "modernbert", "local_attention": 8, "local_rope_theta": 50.0},
    "a shape that the kernels lack": {"hidden_size": 48, "intermediate_size": 100, "num_attention_heads": 3},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_other_layouts_agree(variant, tmp_path, weight_cache):
    folder = tiny_model(tmp_path / "model", **VARIANTS[variant])
    model, texts = SentenceTransformer(str(folder), **FLOAT32), [letters(count) for count in (1, 5, 40)]
    model.save(str(tmp_path / "saved"))  # as today's sentence-transformers writes it
    for embedder in (load_embedder(folder), load_embedder(tmp_path / "saved", precision="float")):
        assert isinstance(embedder, NativeEmbedder)
        for ours, theirs in (
            (embedder.embed_queries, model.encode_query),
            (embedder.embed_documents, model.encode_document),
        ):
            assert (ours(texts) * theirs(texts, normalize_embeddings=True)).sum(1).min() > 0.9995


@both_precisions
def test_a_roberta_cross_encoder_in_bfloat16_agrees(precision, tmp_path, weight_cache):
    head = {"classifier.dense": (128, 128), "classifier.out_proj": (1, 128)}
    settings = {"architectures": ["XLMRobertaForSequenceClassification"], "id2label": {"0": "score"}}
    folder = tiny_model(tmp_path / "model", "xlm-roberta", pooling=None, head=head, **settings)
    stored = {
        ("" if "classifier" in name else "roberta.") + name: tensor.bfloat16()
        for name, tensor in load_file(folder / "model.safetensors").items()
    }
    save_file(stored, folder / "model.safetensors")
    texts = [letters(count) for count in (1, 5, 40)]
    expected = CrossEncoder(str(folder), **FLOAT32).predict([("a b", it) for it in texts], activation_fn=lambda x: x)
    assert load_reranker(folder, precision=precision).score("a b", texts) == pytest.approx(expected, abs=0.04)
