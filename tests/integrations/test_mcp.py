import asyncio
import json
import os
import sys
from datetime import date

import pytest
from mcp import Client, StdioServerParameters

from tests.conftest import MINILM
from tests.integrations.conftest import SHOP
from twinseek.integrations.mcp import create_server


async def acall(server, tool, **arguments):
    async with Client(server) as client:
        return await client.call_tool(tool, arguments)


def call(server, tool, **arguments):
    result = asyncio.run(acall(server, tool, **arguments))
    assert not result.is_error, result.content
    return result.structured_content


def ids(rows):
    return [row["id"] for row in rows]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_command_serves_a_client_over_stdio(new_index, mode):
    location = new_index(SHOP, model=MINILM).location
    arguments = [
        "-m",
        "twinseek.cli",
        "mcp",
        location,
        "--description",
        "Shop rules.",
        "--where",
        '{"team": "payments"}',
    ]

    async def session():
        command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(command, mode=mode, read_timeout_seconds=300) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["search", "context", "get"]
            assert all(tool.annotations.read_only_hint and "Shop rules." in tool.description for tool in tools)
            found = await client.call_tool("search", {"query": "why did the bank say no?"})
            assert ids(json.loads(found.content[0].text)["hits"]) == ["declined", "pci"]
            context = await client.call_tool("context", {"query": "PAY-4012"})
            assert SHOP[1]["text"] in context.content[0].text
            assert (await client.call_tool("get", {"ids": ["pci", "gift"]})).structured_content["missing"] == ["gift"]

    asyncio.run(session())


def test_search_gives_what_the_index_does(shop):
    hits = shop.search("card", 2, offset=1, where={"year": {"$gt": 2000}}, fusion="rrf")
    found = call(
        create_server(shop, fusion="rrf"), "search", query="card", k=2, offset=1, where={"year": {"$gt": 2000}}
    )
    assert [(row["id"], row["text"], row["score"]) for row in found["hits"]] == [(h.id, h.text, h.score) for h in hits]
    assert ids(call(create_server(shop), "search", query="warehouse", mode="sparse")["hits"]) == ["parcel"]


def test_context_says_why_it_is_empty(shop):
    result = asyncio.run(acall(create_server(shop), "context", query="card", where={"team": "none"}))
    assert result.content[0].text == shop.context("card", where={"team": "none"}).reason
    assert result.structured_content["text"] == ""


def test_no_argument_widens_the_scope(shop):
    server = create_server(shop, where={"team": "shop"})
    assert ids(call(server, "search", query="card", where={"$or": [{}, {"team": "payments"}]})["hits"]) == ["gift"]
    assert "PAY" not in call(server, "context", query="card PAY-4012")["text"]
    assert call(server, "get", ids=["pci"]) == {"documents": [], "missing": ["pci"]}


def test_a_long_document_is_read_in_pages(new_index):
    text = "Kettles boil water. " * 60
    server = create_server(
        new_index([{"id": "a", "text": text}, {"id": "b", "text": "Tea", "metadata": {"on": date(2024, 5, 1)}}])
    )
    long, short = call(server, "get", ids=["a", "b", "a"], max_characters=1000)["documents"]
    assert short == {"id": "b", "title": "", "text": "Tea", "metadata": {"on": "2024-05-01"}}
    assert len(long["text"]) == long["next_offset"] == 997
    [rest] = call(server, "get", ids=["a"], offset=long["next_offset"])["documents"]
    assert long["text"] + rest["text"] == text
    assert "next_offset" not in rest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"filter": {"team": "shop"}}, "filter"),
        ({"rerank": "some/model"}, "rerank"),
        ({"where": {"team": {"$like": "s"}}}, "unknown filter operator"),
        ({"where": "team = shop"}, "dictionary"),
        ({"k": 101}, "100"),
    ],
)
def test_a_bad_argument_is_explained_and_never_ignored(shop, arguments, message):
    result = asyncio.run(acall(create_server(shop), "search", query="card", **arguments))
    assert result.is_error
    assert message in result.content[0].text


@pytest.mark.parametrize("query", ["4012", "null", '"gift card"', "[1]"])
def test_a_query_that_looks_like_json_stays_text(shop, query):
    assert ids(call(create_server(shop), "search", query=query)["hits"]) == [hit.id for hit in shop.search(query, 5)]


def test_the_event_loop_goes_on(shop, gate):
    result = gate.run(lambda: acall(create_server(shop), "search", query="PAY-4012", k=1))
    assert ids(result.structured_content["hits"]) == ["declined"]


def test_the_command_refuses_before_it_serves(cli, tmp_path, shop):
    assert "index" in cli("mcp", tmp_path / "mistyped", status=1).output
    assert "unknown filter operator" in cli("mcp", shop.location, "--where", '{"$no": 1}', status=1).output
    assert "alpha" in cli("mcp", shop.location, "--alpha", "2", status=1).output
    assert "--vector" in cli("mcp", shop.location, "--vector", "[1]", status=2).output
