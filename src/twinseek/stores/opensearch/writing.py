"""Applying a change. There is no transaction, so whatever could refuse it is settled before a record is written."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, groupby
from pathlib import Path

from ... import limits
from ...analysis.lexicon import Lexicon
from ...filters import Not, all_of
from .. import refusals
from ..protocol import Change, Settings
from ..records import Batch, DocumentRecord
from ..served.analysed import analyse, require_analyzer
from ..spool import Spool
from .bulk import Bulk, action
from .cluster import Cluster, Json
from .filtering import matching, translate
from .layout import RECORDS, encode, graph_mapping, last_part
from .searching import by_ids, counting, every_hit, request, search, total
from .turn import Turn, take_turn

DOCUMENT_BYTES = 16_000_000  # of text, as it is one record, in one request
PASSAGE_BYTES = 2_000_000  # a search receives the text and tokens of every candidate
REPEATED_METADATA_BYTES = 256_000_000  # a document's metadata times its passages, each of which indexes it


def write(cluster: Cluster, change: Change, timeout: float, scratch: Path) -> int:
    within = translate(change.within).queries
    doomed = [matching(query, *within) for query in by_ids(change.delete_ids)]
    if change.delete_where:
        doomed.append(matching(RECORDS, *translate(all_of(change.delete_where, change.within)).queries))

    with _spooled(change.batches, scratch) as spool, take_turn(cluster, timeout) as turn:
        require_analyzer(cluster.location, turn.state.settings)
        settings = change.revise(copy.deepcopy(turn.state.settings)) if change.revise else turn.state.settings
        if change.within:
            _refuse_outside(cluster, spool, translate(Not(change.within)).queries)
        _fix_dimensions(cluster, turn, settings)
        with Bulk(cluster, turn) as bulk:
            deleted = delete(cluster, bulk, doomed)
            replace(cluster, bulk, turn, spool, change.lexicon(settings["language"]))
        turn.outcome["settings"] = settings
    return deleted


def delete(cluster: Cluster, bulk: Bulk, queries: Iterable[Json]) -> int:
    """Delete the records that match, and count the documents among them."""
    deleted = set()
    for id, parts in _parts(cluster, queries):
        bulk.add(action(id, part, None) for part in reversed(parts))
        if parts[0] == 0:
            deleted.add(id)
    return len(deleted)


def replace(cluster: Cluster, bulk: Bulk, turn: Turn, batches: Iterable[Batch], lexicon: Lexicon) -> None:
    """Overwrite each document's records, and delete those that its new version lacks."""
    written: defaultdict[str, int] = defaultdict(int)  # last parts, which no search shows before the turn ends
    for batch in batches:
        ids = [document.id for document in batch.documents]
        later_parts = (matching(query, {"range": {"part": {"gt": 0}}}) for query in by_ids(ids))
        stored = {id: parts[-1] for id, parts in _parts(cluster, later_parts)}
        for document in analyse(batch, lexicon):
            id, last = document.record.id, last_part(document.record.passages)
            surplus = range(max(stored.get(id, 0), written.pop(id, 0)), last, -1)
            records = chain(((part, None) for part in surplus), encode(document, turn.state.knn))
            bulk.add(action(id, part, record) for part, record in records)
            if last:
                written[id] = last


def _parts(cluster: Cluster, queries: Iterable[Json]) -> Iterator[tuple[str, list[int]]]:
    for query in queries:
        for id, records in groupby(every_hit(cluster, request(query)), lambda hit: hit["sort"][0]):
            yield id, [hit["sort"][1] for hit in records]


def _refuse_outside(cluster: Cluster, batches: Iterable[Batch], outside: list[Json]) -> None:
    for batch in batches:
        for query in by_ids(document.id for document in batch.documents):
            if total(search(cluster, counting(matching(query, *outside)))):
                raise refusals.taken_outside_scope()


def _fix_dimensions(cluster: Cluster, turn: Turn, settings: Settings) -> None:
    """The first vectors bind the index even if their write fails. Other settings wait until it has succeeded."""
    if settings["dimensions"] != turn.state.settings["dimensions"]:
        turn.update(settings=turn.state.settings | {name: settings[name] for name in ("dimensions", "model")})
    if turn.state.knn and settings["dimensions"] and not turn.state.passages:
        cluster.request("PUT", f"{cluster.path}/_mapping", graph_mapping(settings["dimensions"]))


@contextmanager
def _spooled(batches: Iterable[Batch], scratch: Path) -> Iterator[Spool]:
    with closing(Spool(scratch)) as spool:
        for batch in batches:
            for document in batch.documents:
                _enforce_limits(document)
            spool.append(batch)
        yield spool


def _enforce_limits(document: DocumentRecord) -> None:
    name = f"{document.id!r:.60}, on OpenSearch,"
    most = PASSAGE_BYTES if document.passages == 1 else DOCUMENT_BYTES
    limits.enforce(len(document.text.encode()), most, f"bytes of text in {name}", "split the document")
    limits.enforce(
        len(document.metadata) * document.passages,
        REPEATED_METADATA_BYTES,
        f"bytes of metadata times passages in {name}",
        "shorten the metadata, or split the document",
    )
