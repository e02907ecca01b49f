"""Models that go through sentence-transformers."""

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from tests.conftest import MINILM
from tests.models.texts import PARAGRAPHS, QUERIES
from tests.models.tiny import VOCABULARY, letters, tiny_model
from twinseek import SentenceTransformerEmbedder, load_embedder, load_reranker
from twinseek.errors import MissingExtra, ModelError
from twinseek.models import DEFAULT_RERANKER, SentenceTransformerReranker, pytorch


def test_it_gives_the_native_vectors_and_scores():
    theirs, ours = SentenceTransformerEmbedder(MINILM, device="cpu"), load_embedder(MINILM)
    assert (theirs.embed_documents(PARAGRAPHS[:4]) * ours.embed_documents(PARAGRAPHS[:4])).sum(1).min() > 0.998
    assert (theirs.revision, theirs.window) == (ours.revision, ours.window)
    assert theirs.embed_documents([]).shape == (0, 384)
    reranker = SentenceTransformerReranker(DEFAULT_RERANKER, device="cpu")
    expected = load_reranker().score(QUERIES[0], PARAGRAPHS[:4])
    assert reranker.score(QUERIES[0], PARAGRAPHS[:4]) == pytest.approx(expected, abs=0.2)
    assert reranker.score(QUERIES[0], []).shape == (0,)


@pytest.mark.parametrize("settings", [{"pooling": "max"}, {"hidden_act": "tanh"}])
def test_what_the_native_runtimes_lack_is_passed_on(settings, tmp_path):
    embedder, text = load_embedder(tiny_model(tmp_path, **settings)), letters(9)
    assert isinstance(embedder, SentenceTransformerEmbedder)
    expected = SentenceTransformer(str(tmp_path)).encode([text], normalize_embeddings=True)
    assert embedder.embed_documents([text]) == pytest.approx(expected, abs=1e-5)


def test_the_end_of_a_long_text_counts(tmp_path):
    embedder = load_embedder(tiny_model(tmp_path, pooling="max"))
    assert not np.allclose(*embedder.embed_documents(["a " * 400 + letters(50), "a " * 450]), atol=1e-3)


def test_a_model_with_only_a_vocabulary_file_can_index(tmp_path, new_index):
    folder = tiny_model(tmp_path / "model")
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("\n".join([*VOCABULARY]))
    index = new_index([{"id": "long", "text": letters(700)}, {"id": "short", "text": "q r s"}], model=folder)
    assert index.search("q r s", mode="dense")[0].id == "short"


def test_without_the_extra_the_error_names_it(tmp_path, monkeypatch):
    monkeypatch.setattr(pytorch, "find_spec", lambda name: None)
    with pytest.raises(MissingExtra, match=r"twinseek\[sentence-transformers\]"):
        load_embedder(tiny_model(tmp_path, pooling="max"))


def test_code_that_comes_with_a_model_is_never_run(tmp_path):
    folder = tiny_model(tmp_path / "model", "own", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ModelError, match="cannot load"):
        load_embedder(folder).warm()
    assert not (tmp_path / "ran").exists()
