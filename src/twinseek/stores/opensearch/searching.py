"""Running searches: several at once, page after page, or at one point in time. Only a whole answer gets through."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from ...errors import TwinseekError
from .cluster import Cluster, Json, Unavailable, line, patiently, reason
from .layout import ORDER

PAGE = 2000  # hits in one answer
IDS_AT_ONCE = 1000
_KEEP_ALIVE = "2h"  # from one page to the next; `copy` may embed a batch in between
_WANTED = "status,error,timed_out,_shards,hits.total,hits.hits.sort,hits.hits.fields,aggregations"
_MANY = "/_msearch?filter_path=error,status," + ",".join(f"responses.{path}" for path in _WANTED.split(","))


def search(cluster: Cluster, body: Json) -> Json:
    return patiently(lambda: search_once(cluster, body))


def search_once(cluster: Cluster, body: Json) -> Json:
    path = "" if "pit" in body else cluster.path
    return whole(cluster, cluster.send("POST", f"{path}/_search?filter_path={_WANTED}", body))


def search_many(cluster: Cluster, bodies: Sequence[Json], headers: Iterable[Json] | None = None) -> list[Json]:
    """One request, whose searches the server runs side by side."""
    pairs = zip(headers or [{}] * len(bodies), bodies, strict=True)
    lines = b"".join(line(header) + line(body) for header, body in pairs)

    def attempt() -> list[Json]:
        return [whole(cluster, answer) for answer in cluster.send("POST", cluster.path + _MANY, lines)["responses"]]

    return patiently(attempt) if bodies else []


def whole(cluster: Cluster, answer: Json) -> Json:
    """The server calls an answer from some of its shards a success."""
    if "error" in answer:
        raise cluster.refusal(answer["status"], answer["error"])
    shards = answer["_shards"]
    if shards["successful"] < shards["total"] or shards["failed"] or answer.get("timed_out"):
        raise Unavailable(
            f"{cluster.location} gave a partial answer, from {shards['successful']} of {shards['total']} shards "
            f"({'it timed out' if answer.get('timed_out') else shard_failure(shards)})"
        )
    return answer


def shard_failure(shards: Json) -> str:
    return reason(shards["failures"][0]["reason"]) if shards.get("failures") else "a shard has no live copy"


def hits(answer: Json) -> list[Json]:
    return answer.get("hits", {}).get("hits", [])


def request(query: Json, values: Sequence[str] = (), *, document: bool = False, **more: Any) -> Json:
    """A search for these doc values, and for the stored `document`. By default, its hits are sorted in ORDER."""
    return {
        "query": query,
        "sort": ORDER,
        "size": PAGE,
        "docvalue_fields": values,
        "stored_fields": ["document"] if document else "_none_",
        "track_total_hits": False,
        **more,
    }


def counting(query: Json, **more: Any) -> Json:
    return {"query": query, "size": 0, "track_total_hits": True, **more}


def total(answer: Json) -> int:
    return answer["hits"]["total"]["value"]


def every_hit(cluster: Cluster, body: Json) -> Iterator[Json]:
    while True:
        page = hits(search(cluster, body))
        yield from page
        if len(page) < body["size"]:
            return
        body = body | {"search_after": page[-1]["sort"]}


def by_ids(ids: Iterable[str]) -> Iterator[Json]:
    """Queries that together match the records of these documents."""
    distinct = list(dict.fromkeys(ids))
    for start in range(0, len(distinct), IDS_AT_ONCE):
        yield {"terms": {"id": distinct[start : start + IDS_AT_ONCE]}}


@contextmanager
def point_in_time(cluster: Cluster) -> Iterator[Json]:
    """What to add to a search for it to see the index as it is now."""
    path = f"{cluster.path}/_search/point_in_time?keep_alive={_KEEP_ALIVE}&allow_partial_pit_creation=false"
    id = cluster.request("POST", path)["pit_id"]
    try:
        yield {"pit": {"id": id, "keep_alive": _KEEP_ALIVE}}
    finally:
        with suppress(TwinseekError):  # it expires anyway
            cluster.send("DELETE", "/_search/point_in_time", {"pit_id": [id]})
