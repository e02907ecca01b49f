"""Reading every document with its passages, at one point in time."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from ...errors import CorruptIndex
from ..records import Batch, DocumentRecord
from ..served.snapshot import stacked
from .cluster import Cluster, Json
from .layout import LAST_PART, RECORDS, PassageValue, binary, document_of, last_part, version_of
from .searching import every_hit, point_in_time, request

_PAGE = 500
_BATCH_DOCUMENTS, _BATCH_CHARACTERS = 1000, 8_000_000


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
    for run in runs(scanned for scanned in scan_records(cluster, after) if scanned.document):
        if torn := [scanned.id for scanned in run if not scanned.is_whole]:
            raise CorruptIndex(f"a failed write left {torn[0]!r:.60} half written in {cluster.location}; run check")
        yield batch_of(run)


def runs(documents: Iterable[Scanned]) -> Iterator[list[Scanned]]:
    """Runs that are small enough to hold in memory."""
    run, size = [], 0
    for scanned in documents:
        run.append(scanned)
        size += len(scanned.document.text) + len(scanned.document.metadata) if scanned.document else 0
        if len(run) == _BATCH_DOCUMENTS or size > _BATCH_CHARACTERS:
            yield run
            run, size = [], 0
    if run:
        yield run


def batch_of(run: list[Scanned]) -> Batch:
    """`run` holds whole documents only."""
    hits = [hit for scanned in run for hit in scanned.passages]
    digests = [bytes.fromhex(hit["fields"].get("digest", [""])[0]) or None for hit in hits]
    passages = [PassageValue.of(hit).record(digest) for hit, digest in zip(hits, digests, strict=True)]
    vectors = stacked(binary(hit, "vector") for hit in hits)
    return Batch([scanned.document for scanned in run if scanned.document], passages, vectors if vectors.size else None)
