import traceback

import pytest

from tests.context.chat import HANG_UP, STALL, chat_server, chunk, reply
from twinseek.context.llm import OpenAIChat, as_chat, complete
from twinseek.errors import InvalidInput, ModelError


@pytest.fixture(autouse=True)
def no_ambient_endpoint(monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)


def test_a_reply_streams_with_the_model_and_parameters_given():
    with chat_server(reply("Hel", "lo")) as server:
        llm = OpenAIChat("m", base_url=f"{server.url}/chat/completions?version=2", parameters={"temperature": 0})
        assert list(llm("hi \ud83d")) == ["Hel", "lo"]
    [request] = server.requests
    assert request["path"] == "/v1/chat/completions?version=2"
    messages = [{"role": "user", "content": "hi ?"}]
    assert request["body"] == {"model": "m", "messages": messages, "stream": True, "temperature": 0}


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ([chunk(refusal="I cannot "), chunk(refusal="help."), chunk(finish="stop")], "refused.*I cannot help."),
        ([chunk("Well"), chunk(finish="content_filter")], "refused.*content filter"),
        ([chunk("Well"), chunk(finish="length")], "cut the answer at a token limit"),
        ([chunk("Well")], "broke off before the answer's end"),
        ([chunk("Well"), "[DONE]"], "broke off before the answer's end"),
        ([chunk("Well"), HANG_UP], "broke off its answer"),
        ([chunk("Well"), chunk(finish="abort")], "broke off before the answer's end"),
        ([chunk("Well"), STALL], "timed out after 1 s"),
        ([STALL], "timed out after 1 s"),
        ([chunk("Well"), {"error": {"message": "out of\nmemory"}}], "failed while answering: 'out of memory'"),
        ([chunk("Well"), "<html>"], "did not answer as OpenAI's chat API does"),
        ([chunk(["not text"])], "did not answer as OpenAI's chat API does"),
        ((200, {"status": "ok"}), "sent no chat stream"),
        ((404, {"error": {"message": "model 'm' not found"}}), "404 Not Found.*model 'm' not found"),
        ((401, {"error": {"message": "no"}}), "401 Unauthorized; name the variable"),
    ],
)
def test_a_fault_is_a_clear_error(script, message):
    with chat_server(script) as server, pytest.raises(ModelError, match=f"^{server.url} .*{message}"):
        complete(OpenAIChat("m", base_url=server.url, timeout=1 if STALL in script else 30, retries=0), "hi")


def test_a_server_that_is_down_is_a_clear_error():
    with chat_server() as server:
        pass
    with pytest.raises(ModelError, match="could not be reached"):
        complete(OpenAIChat("m", base_url=server.url, retries=0), "hi")


def test_a_passing_fault_is_retried():
    with chat_server((503, {}, {"retry-after-ms": 1}), reply("Yes")) as server:
        assert complete(OpenAIChat("m", base_url=server.url), "hi") == "Yes"


def test_a_redirect_is_not_followed():
    with chat_server(reply("Yes")) as other:
        script = 307, {}, {"location": f"{other.url}/chat/completions"}
        with chat_server(script) as server, pytest.raises(ModelError, match="307"):
            complete(OpenAIChat("m", base_url=server.url), "hi")
    assert other.requests == []


def test_what_belongs_to_openai_goes_to_no_other_address(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer private\nX-Gateway-Key: private")
    with chat_server(reply("Yes"), reply("Yes")) as server:
        complete(OpenAIChat("m", base_url=server.url), "hi")
        monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        complete("m", "hi")
    elsewhere, named = (request["headers"] for request in server.requests)
    assert "private" not in str(elsewhere)
    assert (named["authorization"], named["openai-organization"]) == ("Bearer private", "private")


def test_errors_show_no_secret(monkeypatch):
    monkeypatch.setenv("MY_KEY", "sesame")
    with chat_server((400, {"error": {"message": "bad key sesame, token=hush"}})) as server:
        llm = OpenAIChat("m", base_url=f"{server.url}?token=hush", api_key_env="MY_KEY")
        with pytest.raises(ModelError) as failure:
            complete(llm, "hi")
    assert server.requests[0]["headers"]["authorization"] == "Bearer sesame"
    assert not any(secret in f"{failure.value} {llm!r}" for secret in ("sesame", "hush"))
    assert "sesame" not in "".join(traceback.format_exception(failure.value, limit=0))


def test_the_model_may_be_left_out_only_where_there_is_one():
    with chat_server(reply("Yes")) as server:
        assert complete(server.url, "hi") == "Yes"
    assert server.requests[0]["body"]["model"] == "tiny"
    with chat_server(models=["a", "b"]) as server, pytest.raises(ModelError, match="name one of 'a, b'"):
        complete(server.url, "hi")


@pytest.mark.parametrize("llm", [None, "", "gpt-4o", 3, "ftp://127.0.0.1/v1"])
def test_no_endpoint_is_assumed(llm, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a key alone names no endpoint")
    with pytest.raises(InvalidInput):
        as_chat(llm)


def test_a_function_may_give_text_or_pieces():
    assert complete(str.upper, "hi") == "HI"
    assert complete(lambda prompt: (letter * 2 for letter in prompt), "hi") == "hhii"
    with pytest.raises(ModelError, match="not dict"):
        complete(lambda prompt: {"text": prompt}, "hi")
