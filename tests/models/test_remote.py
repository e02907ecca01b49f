"""Endpoints, on mocks that answer in the shapes of OpenAI's, Cohere's, Jina's and Voyage's references."""

import threading
import traceback
from email.utils import formatdate
from types import SimpleNamespace

import numpy as np
import openai.types
import pytest

from tests.samples import WordEmbedder
from twinseek import EndpointReranker, Index, OpenAIEmbedder
from twinseek.errors import InvalidInput, ModelError
from twinseek.models import endpoint

KEY = "sk-not-a-real-key-0123456789"
TEXTS = [f"word{number} other" for number in range(10)]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    for variable in ("OPENAI_BASE_URL", *endpoint._PROVIDER_KEYS.values()):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("MY_KEY", KEY)
    waits = []
    monkeypatch.setattr(endpoint, "time", SimpleNamespace(sleep=waits.append, time=lambda: 1e9))
    return waits


def embeddings(request):
    """Not normalised, and in reverse."""
    assert request.body.keys() <= openai.types.EmbeddingCreateParams.__annotations__.keys()
    assert all(request.body["input"])
    rows = WordEmbedder().embed_queries(request.body["input"]) * 3
    data = [{"object": "embedding", "index": n, "embedding": row.tolist()} for n, row in enumerate(rows)]
    answer = {"object": "list", "data": data[::-1], "model": "m", "usage": {"prompt_tokens": 1, "total_tokens": 1}}
    return 200, openai.types.CreateEmbeddingResponse.model_validate(answer).model_dump(), {}


def in_turn(*answers):
    """These answers, and then good ones."""
    left = list(answers)
    return lambda request: left.pop(0) if left else embeddings(request)


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/embeddings"])
def test_texts_go_in_batches_and_come_back_in_order(path, mock):
    mock.answer = embeddings
    vectors = OpenAIEmbedder("m", base_url=mock.url + path, batch_size=4, dimensions=24).embed_documents(TEXTS)
    assert vectors == pytest.approx(WordEmbedder().embed_queries(TEXTS), abs=1e-6)
    assert sorted(len(request.body["input"]) for request in mock.requests) == [2, 4, 4]
    assert {(it.path, it.body["model"], it.body["dimensions"]) for it in mock.requests} == {("/v1/embeddings", "m", 24)}


def test_blank_broken_and_large_texts_stay_within_the_providers_rules(mock):
    mock.answer = embeddings
    assert len(OpenAIEmbedder("m", base_url=mock.url).embed_documents(["", "\ud800", *["é" * 40_000] * 5])) == 7
    assert max(len("".join(request.body["input"]).encode()) for request in mock.requests) <= 300_000


def test_a_familys_prompts_are_added_and_queries_are_remembered(mock):
    mock.answer = embeddings
    embedder = OpenAIEmbedder("intfloat/e5-small-v2", base_url=mock.url)
    for embed in (embedder.embed_queries, embedder.embed_queries, embedder.embed_documents):
        embed(["a"])
    assert [request.body["input"] for request in mock.requests] == [["query: a"], ["passage: a"]]


def test_passing_faults_are_retried_when_the_server_says(mock, waits):
    later = {"Retry-After": formatdate(1e9 + 9, usegmt=True)}
    mock.answer = in_turn((429, {}, {"Retry-After": "7"}), (503, {}, later), None)
    assert len(OpenAIEmbedder("m", base_url=mock.url).embed_documents(["a"])) == 1
    assert waits == [7, 9, pytest.approx(1.75, abs=0.25)]


@pytest.mark.parametrize(
    ("answer", "requests", "message"),
    [
        ((500, {"error": "overloaded"}, {}), 3, "500.*overloaded"),
        ((400, {"error": {"message": "too long"}}, {}), 1, "400.*too long"),
        ((429, {}, {"Retry-After": "3600"}), 1, "429"),
        ((401, {}, {}), 1, "401.*api_key_env"),
        ((307, {}, {"Location": "/elsewhere"}), 1, "307"),
        (None, 3, "did not answer"),
        ((200, b"<html>", {}), 1, "not answer in JSON"),
        ((200, [], {}), 1, "as OpenAI's embeddings do"),
        ((200, {"data": []}, {}), 1, "0 results for 1 texts"),
        ((200, {"data": [{"index": 1, "embedding": [1]}]}, {}), 1, "wrong indexes"),
        ((200, {"data": [{"embedding": [[1], [2]]}]}, {}), 1, "as OpenAI's embeddings do"),
        ((200, {"data": [{"embedding": [0, 0]}]}, {}), 1, "zero or not finite"),
        ((200, {"data": [{"embedding": [1, None]}]}, {}), 1, "zero or not finite"),
    ],
)
def test_a_bad_answer_is_an_error_that_names_the_endpoint(answer, requests, message, mock):
    mock.answer = lambda request: answer
    with pytest.raises(ModelError, match=f"{mock.url}/embeddings .*{message}"):
        OpenAIEmbedder("m", base_url=mock.url, retries=2).embed_documents(["a"])
    assert len(mock.requests) == requests


def test_a_silent_server_times_out(mock):
    done = threading.Event()
    mock.answer = lambda request: done.wait(60) and None
    with pytest.raises(ModelError, match="Timeout"):
        OpenAIEmbedder("m", base_url=mock.url, timeout=0.2, retries=0).embed_queries(["a"])
    done.set()


@pytest.mark.parametrize(
    "options", [{"base_url": "localhost:8080"}, {"base_url": "http://h:x"}, {"timeout": 0}, {"batch_size": 0}]
)
def test_wrong_options_are_refused_at_once(options):
    with pytest.raises(InvalidInput):
        OpenAIEmbedder("m", **options)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://api.openai.com/v1", "openai"),
        ("https://api.cohere.com/v2/rerank", "cohere"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example.org/v1", None),
        ("https://api.openai.com@example.org/v1", None),
    ],
)
def test_a_providers_key_is_for_that_provider_alone(url, expected, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openai")
    monkeypatch.setenv("COHERE_API_KEY", "cohere")
    assert endpoint.api_key(url) == expected


def test_the_openai_key_follows_only_the_openai_base_url(mock, monkeypatch):
    mock.answer = embeddings
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    OpenAIEmbedder("m", base_url=mock.url).embed_queries(["a"])
    monkeypatch.setenv("OPENAI_BASE_URL", f"{mock.url}/v1")
    OpenAIEmbedder("m").embed_queries(["a"])
    assert [request.headers["Authorization"] for request in mock.requests] == [None, f"Bearer {KEY}"]


@pytest.mark.parametrize("answer", [(400, f"bad {KEY} hunter2 sig=abc", {}), (401, f"bad {KEY[:12]}", {}), None])
@pytest.mark.parametrize("variable", ["MY_KEY", KEY])
def test_no_secret_is_shown(answer, variable, mock):
    mock.answer = lambda request: answer
    url = mock.url.replace("//", "//user:hunter2@") + "/v1?sig=abc"
    embedder = OpenAIEmbedder("m", base_url=url, api_key_env=variable, retries=0)
    with pytest.raises(ModelError) as raised:
        embedder.embed_queries(["a"])
    shown = "".join(traceback.format_exception(raised.value)) + repr(embedder) + embedder.name
    assert [secret for secret in (KEY[:12], "hunter2", "sig=abc") if secret in shown] == []


def test_an_index_stores_neither_key_nor_address_and_never_calls_unasked(mock, tmp_path):
    mock.answer = embeddings
    embedder = OpenAIEmbedder("m", base_url=mock.url, api_key_env="MY_KEY")
    with Index(tmp_path, model=embedder) as index:
        index.add([{"id": text, "text": text} for text in TEXTS])
        assert index.search("word3", mode="dense")[0].id == "word3 other"
    assert {request.headers["Authorization"] for request in mock.requests} == {f"Bearer {KEY}"}
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY.encode() not in stored
    assert b"127.0.0.1" not in stored
    mock.requests.clear()
    with Index(tmp_path) as index, pytest.raises(ModelError, match="give it as model="):
        index.search("word4")
    assert mock.requests == []


@pytest.mark.parametrize(
    "shape",
    [
        lambda results: {"id": "1", "results": results, "meta": {"billed_units": {"search_units": 1}}},
        lambda results: {"model": "m", "usage": {}, "results": [it | {"document": {"text": ""}} for it in results]},
        lambda results: {"object": "list", "data": results},
    ],
    ids=["cohere", "jina", "voyage"],
)
def test_rerank_scores_return_to_the_order_of_the_texts(shape, mock):
    def answer(request):
        results = [{"index": n, "relevance_score": len(text) / 10} for n, text in enumerate(request.body["documents"])]
        return 200, shape(sorted(results, key=lambda result: -result["relevance_score"])), {}

    mock.answer = answer
    reranker = EndpointReranker("m", url=f"{mock.url}/v2/rerank", api_key_env="MY_KEY", batch_size=3)
    assert reranker.score("q", ["aa", "a", "aaaa", "aaa"]) == pytest.approx([0.2, 0.1, 0.4, 0.3])
    assert {"model": "m", "query": "q", "documents": ["aaa"]} in [request.body for request in mock.requests]
    assert {(it.path, it.headers["Authorization"]) for it in mock.requests} == {("/v2/rerank", f"Bearer {KEY}")}
    assert reranker.score("q", []).shape == (0,)


@pytest.mark.parametrize("results", [[], [{"index": 0}], [{"index": 0, "relevance_score": np.nan}], None])
def test_missing_rerank_scores_are_an_error(results, mock):
    mock.answer = lambda request: (200, {"results": results}, {})
    with pytest.raises(ModelError, match=mock.url):
        EndpointReranker("m", url=mock.url).score("q", ["a"])
