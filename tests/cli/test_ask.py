import json

import pytest

from tests.context.chat import chat_server, chunk, reply


@pytest.fixture
def ask(new_index, cli, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    index = new_index([{"id": "cards", "text": "Numbers are kept in a vault."}])
    return lambda *arguments, **options: cli("ask", index.location, *arguments, **options)


def test_the_answer_is_followed_by_what_it_cites(ask):
    with chat_server(reply("In a vault [1]", "\x1b[2J [4].")) as server:
        result = ask("vault", "--llm", "m", "--llm-endpoint", server.url, "--llm-parameters", '{"seed": 1}')
    assert result.stdout == "In a vault [1]\ufffd[2J [4].\n\n[1] cards\n"
    assert result.stderr == "The answer cites [4], but there is no such source.\n"
    assert {"model": "m", "seed": 1}.items() <= server.requests[0]["body"].items()


def test_json_and_settings_from_the_environment(ask):
    with chat_server(reply("Yes [1].")) as server:
        answer = json.loads(ask("vault", "--json", env={"TWINSEEK_LLM_ENDPOINT": server.url}).stdout)
    assert (answer["text"], answer["cited"], answer["sources"][0]["id"]) == ("Yes [1].", [1], "cards")


def test_an_answer_without_citations_is_pointed_out(ask):
    with chat_server(reply("Yes.")) as server:
        assert "cites none of its sources" in ask("vault", "--llm-endpoint", server.url).stderr


def test_without_a_context_nothing_is_sent(ask):
    with chat_server() as server:
        result = ask("zebra", "--llm-endpoint", server.url)
    assert (result.stdout, server.requests) == ("", [])
    assert result.stderr.startswith("No answer: ")


def test_a_cut_stream_fails(ask):
    with chat_server([chunk("In a")], (500, {}, {"x-should-retry": "false"})) as server:
        result = ask("vault", "--llm-endpoint", server.url, status=1)
        assert ask("vault", "--llm-endpoint", server.url, status=1).stdout == ""
    assert result.stdout == "In a\n"
    assert "broke off" in result.stderr


def test_the_endpoint_must_be_named(ask):
    assert "none is called by default" in ask("vault", status=2).stderr
    assert "--llm-endpoint" in ask("vault", "--llm", "gpt-4o", status=1).stderr
