"""What callers of a local model may rely on."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.conftest import MINILM
from tests.models.texts import ODD, PARAGRAPHS, QUERIES
from tests.models.tiny import letters, tiny_model
from twinseek import Embedder, Reranker, load_embedder, load_reranker
from twinseek.errors import InvalidInput
from twinseek.models.int8.cpu import AVX2
from twinseek.models.recent import QUERIES as REMEMBERED
from twinseek.models.recent import RecentQueries

both_precisions = pytest.mark.parametrize("precision", ["int8", "float"])


def test_no_texts_give_no_rows():
    embedder, reranker = load_embedder(MINILM), load_reranker()
    assert isinstance(embedder, Embedder)
    assert isinstance(reranker, Reranker)
    assert embedder.embed_documents([]).shape == embedder.embed_queries([]).shape == (0, 384)
    assert reranker.score("a", []).shape == (0,)


@pytest.mark.parametrize(("texts", "fault"), [("bare", r"write \[text\]"), (["a", None], "text 1 is NoneType")])
def test_what_is_not_a_list_of_texts_is_refused(texts, fault):
    embedder = load_embedder(MINILM)
    for call in (embedder.embed_documents, embedder.embed_queries, lambda texts: load_reranker().score("a", texts)):
        with pytest.raises(InvalidInput, match=fault):
            call(texts)


def test_any_iterable_and_any_string_will_do():
    embedder = load_embedder(MINILM)
    expected = embedder.embed_documents(["lone ? half", "b"])
    for texts in (iter(["lone \ud83d half", "b"]), np.array(["lone ? half", "b"]), ("lone ? half", "b")):
        assert np.array_equal(embedder.embed_documents(texts), expected)
    assert np.isfinite(load_reranker().score("\udc00", ODD)).all()


@pytest.mark.skipif(not AVX2, reason="only the int8 kernels promise this")
def test_a_result_does_not_depend_on_its_batch():
    embedder, reranker, texts = load_embedder(MINILM), load_reranker(), PARAGRAPHS + ODD
    assert np.array_equal(embedder.embed_documents(texts), [embedder.embed_documents([it])[0] for it in texts])
    assert np.array_equal(reranker.score("refund", texts), [reranker.score("refund", [it])[0] for it in texts])


def test_a_long_document_is_read_whole_and_a_long_query_is_cut(tmp_path, weight_cache):
    embedder = load_embedder(tiny_model(tmp_path / "model"))
    first, second = letters(embedder.window, 1), letters(embedder.window, 2)
    alone, whole = embedder.embed_documents([first, second]), embedder.embed_documents([f"{first} {second}"])[0]
    assert whole @ alone.sum(0) / np.linalg.norm(alone.sum(0)) > 0.9999
    assert not np.allclose(whole, alone[0], atol=1e-3)
    assert embedder.embed_queries([f"{first} {second}"])[0] == pytest.approx(alone[0], abs=1e-3)


@both_precisions
def test_threads_share_a_model_from_its_first_use(precision, tmp_path, weight_cache):
    folder, texts = tiny_model(tmp_path / "model"), [letters(count) for count in range(60)]
    with ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(lambda it: load_embedder(folder, precision=precision).embed_queries([it])[0], texts * 2))
    assert np.allclose(rows, load_embedder(folder, precision=precision).embed_documents(texts * 2), atol=0.01)


@both_precisions
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_embed(precision):
    embedder, forking = load_embedder(MINILM, precision=precision), multiprocessing.get_context("fork")
    expected, (receiver, sender) = embedder.embed_documents(PARAGRAPHS[:8]), forking.Pipe()
    child = forking.Process(target=lambda: sender.send(embedder.embed_documents(PARAGRAPHS[:8])), daemon=True)
    child.start()
    assert receiver.poll(120)
    assert receiver.recv() == pytest.approx(expected, abs=1e-3)
    child.join(60)
    assert child.exitcode == 0


def test_a_thread_can_embed_after_the_main_one_has_ended(python):
    script = f"""
import threading, twinseek
embedder = twinseek.load_embedder({MINILM!r})
embedder.warm()
def late():
    threading.main_thread().join()
    print(len(embedder.embed_documents(["many words " * 20] * 8)))
threading.Thread(target=late).start()
"""
    assert python("-c", script) == "8\n"


def test_changing_a_returned_vector_does_not_change_the_remembered_one():
    embedder = load_embedder(MINILM)
    embedder.embed_queries(QUERIES)[:] = 0
    assert np.linalg.norm(embedder.embed_queries(QUERIES), axis=1) == pytest.approx(1)


def test_only_the_latest_queries_are_remembered():
    asked = []
    recent = RecentQueries(lambda texts: asked.extend(texts) or np.array([[float(text)] for text in texts]))
    assert recent.embed(["1", "2", "1"]).ravel().tolist() == [1, 2, 1]
    recent.embed(["2", "1"])
    assert asked == ["1", "2"]
    recent.embed([str(number) for number in range(3, 2 + REMEMBERED)])
    asked.clear()
    recent.embed(["1", "2"])
    assert asked == ["2"]
