"""A scoped key can neither see nor change anything outside its filter."""

import pytest

from tests.server.calls import bearer, found, refusal


@pytest.fixture
def tenant(serve, index):
    keys = {"pay": {"team": "payments"}, "law": {"team": "legal"}}
    client = serve(index, api_key="all", scoped_keys=keys, writable=True, llm=lambda prompt: prompt)
    client.headers.update(bearer("pay"))
    return client


def test_reads_stay_inside(tenant):
    assert sorted(found(tenant, "takeover")) == ["pci", "refunds"]
    assert (found(tenant, "card", bearer("law")), len(found(tenant, "card", bearer("all")))) == (["docs/merger"], 3)
    assert found(tenant, "takeover", where={"$or": [{"team": "legal"}]}) == []
    assert tenant.get("/info").json()["documents"] == 2
    assert tenant.post("/documents/get", json={"ids": ["docs/merger"]}).json() == {"documents": []}
    refusal(tenant.get("/documents/docs/merger"), 404)
    refusal(tenant.get("/metrics"), 403)
    for path in ("/search", "/context", "/explain", "/ask"):
        response = tenant.post(path, json={"query": "card takeovr spring"})
        assert "pci" in response.text and "takeover" not in response.text
    verdicts = [
        tenant.post("/explain", json={"query": "x", "id": id}).json()["expected"] for id in ("docs/merger", "n")
    ]
    assert verdicts[0] | {"id": "n"} == verdicts[1]


def test_writes_stay_inside(tenant, index):
    def add(id, team):
        return tenant.post("/documents", json={"documents": [{"id": id, "text": "x", "metadata": {"team": team}}]})

    refusal(add("docs/merger", "payments"), 403)
    refusal(add("new", "legal"), 403)
    assert add("new", "payments").json() == {"added": 1}
    assert tenant.delete("/documents/docs/merger").json() == {"deleted": 0}
    assert tenant.post("/documents/delete", json={"where": {"team": {"$exists": True}}}).json() == {"deleted": 3}
    assert (len(index), index.get(["docs/merger"])[0].metadata) == (1, {"team": "legal"})


def test_a_failure_of_the_server_tells_a_tenant_no_location(tenant, index, caplog):
    index.close()
    assert index.location not in refusal(tenant.get("/info"), 503)
    assert index.location in caplog.text


def test_scoped_keys_alone_close_the_whole_index(serve, index):
    refusal(serve(index, scoped_keys={"pay": {"team": "payments"}}).get("/info"), 401)
