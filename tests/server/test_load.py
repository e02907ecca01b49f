"""Many requests at once. The model is held at a gate, so that nothing depends on timing."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import httpx
import pytest

from tests.samples import WordEmbedder, corpus, ids
from tests.server.calls import eventually, found, refusal
from twinseek.errors import ModelError
from twinseek.server import create_app


class Gated(WordEmbedder):
    """A text with "hold" in it waits for the gate, and one with "poison" fails its whole call."""

    def __init__(self):
        super().__init__()
        self.calls, self.holding, self.gate = [], threading.Event(), threading.Event()

    def embed_queries(self, texts):
        self.calls.append(list(texts))
        if any("hold" in text for text in texts):
            self.holding.set()
            assert self.gate.wait(60)
        if any("poison" in text for text in texts):
            raise ModelError(f"cannot read {texts}")
        return super().embed_queries(texts)


@pytest.fixture
def model():
    return Gated()


@pytest.fixture
def index(new_index, model):
    return new_index(corpus(50, dimensions=0), model)


@pytest.fixture
def pool(model):
    with ThreadPoolExecutor(40) as pool:
        yield pool
        model.gate.set()


def behind_a_held_search(run, index, model, pool, queries):
    """The answers to queries that all arrive while the model is busy."""
    app = create_app(index)
    client = run(app)
    pool.submit(found, client, "hold")
    assert model.holding.wait(60)
    model.calls.clear()
    asked = [pool.submit(client.post, "/search", json={"query": query}) for query in queries]
    eventually(lambda: len(app.state.service.index.model._expected) == len(queries) + 1)
    model.gate.set()
    return [future.result() for future in asked]


def test_the_model_is_warm_before_the_first_request(index, model):
    model.calls.clear()
    create_app(index)
    assert model.calls


def test_waiting_queries_share_one_call_to_the_model(run, index, model, pool):
    queries = [document["text"] for document in corpus(20, seed=1)]
    responses = behind_a_held_search(run, index, model, pool, queries)
    assert list(map(sorted, model.calls)) == [sorted(queries)]
    for query, response in zip(queries, responses, strict=True):
        assert [hit["id"] for hit in response.json()["hits"]] == ids(index.search(query))


def test_a_query_that_the_model_refuses_fails_alone(run, index, model, pool):
    first, poisoned, last = behind_a_held_search(run, index, model, pool, ["badak", "poison", "kolop"])
    assert (first.status_code, last.status_code, refusal(poisoned, 502)) == (200, 200, "cannot read ['poison']")


def test_overload_gives_503_at_once_and_then_passes(serve, index, model, pool):
    client = serve(index, queue=2)  # and 16 threads, as the model is not a local one
    asked = as_completed([pool.submit(client.post, "/search", json={"query": f"hold {n}"}) for n in range(30)])
    for _ in range(12):
        response = next(asked).result()
        assert "try again" in refusal(response, 503) and response.headers["retry-after"] == "1"
    assert [client.get(path).status_code for path in ("/health", "/metrics", "/info")] == [200] * 3
    model.gate.set()
    assert [future.result().status_code for future in asked] == [200] * 18
    assert found(client, "badak")


def test_searches_go_on_during_a_write(serve, index, model, pool):
    client = serve(index, writable=True)
    write = pool.submit(client.post, "/documents", json={"documents": [{"id": "new", "text": "hold zebra"}]})
    assert model.holding.wait(60)
    assert "new" not in found(client, "zebra", k=100)
    model.gate.set()
    assert (write.result().json(), found(client, "zebra")[0]) == ({"added": 1}, "new")


def test_searches_on_the_event_loop_also_share_a_call_and_a_bounded_queue(new_index, model):
    model.reloadable = True  # as a model in this process is
    app = create_app(new_index(corpus(50, dimensions=0), model), own_loop=True, queue=9)
    queries = [document["text"] for document in corpus(15, seed=1)]
    model.calls.clear()

    async def at_once():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
            return await asyncio.gather(*(client.post("/search", json={"query": query}) for query in queries))

    assert [response.status_code for response in asyncio.run(at_once())] == [200] * 10 + [503] * 5
    assert model.calls == [queries[:10]]
