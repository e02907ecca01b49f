from collections import Counter

from tests.server.calls import found, metrics


def test_metrics_count_what_happened(every_store, client, index):
    found(client, "card")
    found(client, "zebra", mode="sparse")
    client.post("/context", json={"query": "card", "where": {"team": "none"}})
    client.post("/search", json={"query": "card", "k": -1})
    client.get("/documents/zebra")
    client.get("/zebra")
    channels = Counter(hit.channels for hit in index.search("card"))
    expected = {
        "requests_total /search 200": 2,
        "requests_total /documents/{id} 404": 1,
        "requests_total other 404": 1,
        "request_seconds_count /search": 3,
        "errors_total InvalidInput": 1,
        "results_total search": 2,
        "empty_results_total search": 1,
        "empty_results_total context": 1,
        "top_hits_total both": channels["sparse", "dense"],
        "top_hits_total dense": channels["dense",],
        "top_hits_total sparse": 0,
        "stage_seconds_count queue": 2,
        "stage_seconds_count analyze": 3,
        "index_documents": 3,
        "index_passages": 3,
        "store_up": 1,
    }
    scraped = metrics(client)
    assert {name: scraped[f"twinseek_{name}"] for name in expected} == expected
    assert (scraped.get("twinseek_index_bytes", 0) > 0) == (every_store == "embedded")
    assert all(name.startswith("twinseek_") and "zebra" not in name for name in scraped)


def test_counts_get_out_while_the_store_is_down(client, index):
    index.close()
    client.get("/info")
    assert (metrics(client)["twinseek_store_up"], metrics(client)["twinseek_errors_total StoreError"]) == (0, 1)


def test_a_bug_is_counted_and_its_message_is_kept_from_the_caller(serve, index):
    client = serve(index, llm=lambda prompt: {}["private"])
    response = client.post("/ask", json={"question": "card", "stream": False}, headers={"Connection": "close"})
    assert (response.status_code, "private" in response.text) == (500, False)
    assert metrics(client)["twinseek_errors_total InternalServerError"] == 1
