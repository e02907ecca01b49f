"""Shorthands for what the tests send and read."""

import time

from prometheus_client.parser import text_string_to_metric_families


def found(client, query, headers=None, **fields):
    response = client.post("/search", json={"query": query, **fields}, headers=headers)
    assert response.status_code == 200, response.text
    return [hit["id"] for hit in response.json()["hits"]]


def refusal(response, status):
    assert response.status_code == status, response.text
    assert set(response.json()) == {"error", "detail"}
    return response.json()["detail"]


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def metrics(client):
    """Each sample by its name and the values of its labels."""
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        " ".join([sample.name, *(value for _, value in sorted(sample.labels.items()))]): sample.value
        for family in families
        for sample in family.samples
    }


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
