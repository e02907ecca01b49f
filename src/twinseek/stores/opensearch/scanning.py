"""Reading every document with its passages, at one point in time."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from ...errors import CorruptIndex
from ...runs import runs
from ..records import SCAN_DOCUMENTS, SCAN_SIZE, Batch, DocumentRecord, batch_of
from .cluster import Cluster, Json
from .layout import LAST_PART, RECORDS, PassageValue, binary, document_of, last_part, version_of
from .searching import every_hit, point_in_time, request

_PAGE = 500


class Scanned(NamedTuple):
    """The records that bear one id."""

    id: str
    document: DocumentRecord | None  # None if part 0 is missing
    passages: list[Json]
    is_whole: bool  # false after a write that failed between the records of one document


def scan_records(cluster: Cluster, after: str | None = None, tokens: bool = False) -> Iterator[Scanned]:
    values = ["passage", "vector", "digest", *["tokens"] * tokens]
    with point_in_time(cluster) as moment:
        body = request(RECORDS, values, document=True, size=_PAGE, **moment)
        if after:
            body["search_after"] = [after, LAST_PART]
        for id, records in groupby(every_hit(cluster, body), lambda hit: hit["sort"][0]):
            yield _scanned(id, list(records))


def _scanned(id: str, records: list[Json]) -> Scanned:
    passages = [hit for hit in records if "passage" in hit["fields"]]
    if "document" not in records[0]["fields"]:
        return Scanned(id, None, passages, False)
    document, version = document_of(records[0]), version_of(records[0]["fields"]["document"][0])
    is_whole = [hit["sort"][1] for hit in records] == list(range(last_part(document.passages) + 1))
    return Scanned(id, document, passages, is_whole and all(PassageValue.of(p).version == version for p in passages))


def scan_batches(cluster: Cluster, after: str | None) -> Iterator[Batch]:
    for run in in_runs(scanned for scanned in scan_records(cluster, after) if scanned.document):
        if torn := [scanned.id for scanned in run if not scanned.is_whole]:
            raise CorruptIndex(f"a failed write left {torn[0]!r:.60} half written in {cluster.location}; run check")
        yield as_batch(run)


def in_runs(documents: Iterable[Scanned]) -> Iterator[list[Scanned]]:
    """Runs that are small enough to hold in memory."""
    return runs(documents, SCAN_DOCUMENTS, SCAN_SIZE, lambda each: each.document.size if each.document else 0)


def as_batch(run: list[Scanned]) -> Batch:
    """`run` holds whole documents only."""
    hits = [hit for scanned in run for hit in scanned.passages]
    digests = [bytes.fromhex(hit["fields"].get("digest", [""])[0]) or None for hit in hits]
    passages = [PassageValue.of(hit).record(digest) for hit, digest in zip(hits, digests, strict=True)]
    documents = [scanned.document for scanned in run if scanned.document]
    return batch_of(documents, passages, b"".join([binary(hit, "vector") for hit in hits]))
