"""/ask."""

import json
import threading

from tests.server.calls import eventually, refusal
from twinseek.errors import ModelError

QUESTION = {"question": "card numbers"}


def events(response):
    lines = response.iter_lines()
    for name, data, _ in zip(lines, lines, lines, strict=True):
        yield name.removeprefix("event: "), json.loads(data.removeprefix("data: "))


def test_each_piece_arrives_before_the_next_is_made(serve, index):
    seen = threading.Event()

    def llm(prompt):
        yield "As tokens\n\nevent: done"
        assert seen.wait(60)
        yield " [1] [9]."

    client = serve(index, llm=llm)
    with client.stream("POST", "/ask", json=QUESTION) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        stream = events(response)
        (_, sources), first = next(stream), next(stream)
        seen.set()
        second, (last, answer) = stream
    assert (first, second, last) == (
        ("text", {"text": "As tokens\n\nevent: done"}),
        ("text", {"text": " [1] [9]."}),
        "done",
    )
    assert (answer["cited"], answer["unknown_citations"], answer["sources"]) == ([1], [9], sources["sources"])
    assert client.post("/ask", json=QUESTION | {"stream": False}).json() == answer


def test_half_an_answer_ends_in_an_error(serve, index):
    def llm(prompt):
        yield "As"
        raise ModelError("it broke off")

    client = serve(index, llm=llm)
    assert list(events(client.post("/ask", json=QUESTION)))[1:] == [
        ("text", {"text": "As"}),
        ("error", {"error": "ModelError", "detail": "it broke off"}),
    ]
    refusal(client.post("/ask", json=QUESTION | {"stream": False}), 502)
    refusal(client.post("/ask", json=QUESTION | {"where": {"$no": 1}}), 422)


def test_an_empty_context_calls_no_model(serve, index):
    calls = []
    *_, (name, answer) = events(
        serve(index, llm=calls.append).post("/ask", json=QUESTION | {"where": {"team": "none"}})
    )
    assert (name, answer["text"], bool(answer["reason"]), calls) == ("done", "", True, [])


def test_a_client_that_leaves_stops_the_model_and_frees_its_place(serve, index):
    stopped = []

    def llm(prompt):
        try:
            while True:
                yield "on and "
        finally:
            stopped.append(True)

    client = serve(index, llm=llm, queue=0)
    for turn in range(1, 21):  # more than there are places
        with client.stream("POST", "/ask", json=QUESTION) as response:
            stream = events(response)
            assert [next(stream)[0], next(stream)[0]] == ["sources", "text"]
        eventually(lambda turn=turn: len(stopped) == turn)


def test_no_model_is_called_unless_the_server_names_one(client):
    assert "--llm-endpoint" in refusal(client.post("/ask", json=QUESTION), 403)
