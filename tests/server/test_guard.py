"""Who may call, and with how much."""

import json
from functools import reduce

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from tests.server.calls import bearer, found, refusal
from twinseek.errors import InvalidInput
from twinseek.server import create_app

WRITES = [
    ("POST", "/documents", {"documents": [{"id": "new", "text": "x"}]}),
    ("POST", "/documents/delete", {"ids": ["pci"]}),
    ("DELETE", "/documents/pci", None),
]


def test_all_but_health_and_static_files_need_the_key(run, index):
    app = create_app(index, api_key="secret\n", writable=True)
    client = run(app)
    routes = [(method, path) for path, methods in app.openapi()["paths"].items() for method in methods]
    for method, path in {*routes, ("get", "/docs"), ("get", "/openapi.json"), ("get", "/none")} - {("get", "/health")}:
        for headers in ({}, bearer("secre"), bearer("secrets"), {"Authorization": "Basic secret"}):
            response = client.request(method, path, headers=headers)
            assert "Bearer" in refusal(response, 401) and response.headers["www-authenticate"] == "Bearer"
    for path in ("/health", "/", "/page.js", "/api.html", "/swagger/swagger-ui.css"):
        assert client.get(path).status_code == 200
    assert found(client, "card", {"Authorization": "bearer secret"})
    assert client.get("/openapi.json", headers=bearer("secret")).json()["security"] == [{"key": []}]


def test_writes_need_writable(serve, index):
    client = serve(index)
    for method, path, body in WRITES:
        assert "--writable" in refusal(client.request(method, path, json=body), 403)
    assert len(index) == 3


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "site.example"},
        {"Host": "localhost.site.example"},
        {"Host": "127.0.0.1@site.example"},
        {"Host": "site.example", "Origin": "http://site.example"},
        {"Origin": "https://site.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_another_site_can_neither_read_nor_write(client, index, headers):
    for method, path, body in [*WRITES, ("GET", "/documents/pci", None), ("OPTIONS", "/search", None)]:
        refusal(client.request(method, path, json=body, headers=headers), 403)
    assert len(index) == 3


def test_own_names_are_answered(serve, index):
    client = serve(index, allowed_hosts=["Search.example"])
    for host in ("localhost:8000", "LOCALHOST", "[::1]:8000", "search.example:8443"):
        assert found(client, "card", {"Host": host, "Origin": f"http://{host}"})
    assert found(client, "card", {"Origin": "https://search.example"})  # through a proxy that rewrites the host
    assert client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).status_code == 200
    anywhere = serve(index, allowed_hosts="*", api_key="k")
    assert found(anywhere, "card", bearer("k") | {"Host": "kb.internal"})
    refusal(anywhere.get("/info", headers=bearer("k") | {"Origin": "https://site.example"}), 403)


def test_without_a_key_only_loopback_is_served(index):
    """The test client calls the app in this process, and opens no socket."""
    client = TestClient(create_app(index), "http://192.0.2.1", headers={"Host": "localhost"})
    assert "loopback" in refusal(client.get("/info"), 403)
    assert client.get("/health", headers={"Host": "192.0.2.1"}).status_code == 200


def test_it_can_be_mounted_in_another_app(run, index):
    client = run(Starlette(routes=[Mount("/kb", create_app(index, api_key="k"))]))
    statuses = [client.get(f"/kb{path}").status_code for path in ("/", "/health", "/info")]
    assert (statuses, client.get("/kb/info", headers=bearer("k")).json()["documents"]) == ([200, 200, 401], 3)


@pytest.mark.parametrize(
    "options",
    [
        {"api_key": ""},
        {"api_key": "two secrets"},
        {"api_key": "secret", "scoped_keys": {"secret": {"a": 1}}},
        {"scoped_keys": {"secret": {}}},
        {"scoped_keys": {"secret": None}},
        {"scoped_keys": ["secret"]},
        {"allowed_hosts": ["*"]},
        {"allowed_hosts": ["https://search.example"]},
    ],
)
def test_unsafe_settings_are_refused_without_showing_a_key(index, options):
    with pytest.raises(InvalidInput) as error:
        create_app(index, **options)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"k": 1001}, "k: "),
        ({"k": "5"}, "k: "),
        ({"k": True}, "k: "),
        ({"offset": 10_001}, "offset: "),
        ({"rerank": True, "rerank_depth": 201}, "rerank_depth: "),
        ({"query": "x" * 100_001}, "query: "),
        ({"query": "\ud800"}, "query: "),
        ({"alpha": float("nan")}, "alpha: "),
        ({"where": reduce(lambda inner, _: {"$not": inner}, range(40), {"a": 1})}, "levels in the filter"),
        ({"where": {"$\ud800": 1}}, "operator"),
        ({"rerank": "owner/model"}, "rerank: "),
        *(({name: "x"}, f"unknown field '{name}'") for name in ("model", "endpoint", "llm", "path", "count_tokens")),
    ],
)
def test_a_request_past_its_bounds_is_refused(client, fields, cause):
    content = json.dumps({"query": "card"} | fields)
    for path in ("/search", "/context", "/explain"):
        assert cause in refusal(client.post(path, content=content, headers={"Content-Type": "application/json"}), 422)


def test_bodies(serve, index):
    client, typed = serve(index, writable=True, max_body=3_000_000), {"Content-Type": "application/json; charset=utf-8"}
    padded = b'{"documents": []}' + b" " * 2_500_000
    assert client.post("/documents", content=padded, headers=typed).json() == {"added": 0}
    assert "2,000,000 bytes" in refusal(client.post("/search", content=padded, headers=typed), 413)
    assert "3,000,000 bytes" in refusal(client.post("/documents", content=iter([padded] * 2), headers=typed), 413)
    assert "Content-Type" in refusal(client.post("/search", data={"query": "card"}), 415)
    assert "not JSON" in refusal(client.post("/search", content="{query: card}", headers=typed), 422)
    refusal(client.post("/search", content="[" * 100_000, headers=typed), 400)
    assert client.post("/search", content='{"query": "card"}'.encode("utf-8-sig"), headers=typed).json()["hits"]
