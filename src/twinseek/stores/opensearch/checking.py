"""Verifying an index against its own documents, and writing again what is derived from them."""

from collections import Counter
from collections.abc import Iterator

from ...analysis.lexicon import Lexicon
from ..served.analysed import analyse
from .bulk import Bulk
from .cluster import Cluster
from .layout import binary
from .scanning import Scanned, as_batch, in_runs, scan_records
from .searching import by_ids
from .state import read_state
from .turn import take_turn
from .writing import delete, replace

_NAMED = 20  # half-written documents, in one report


def repair(cluster: Cluster, timeout: float) -> None:
    with take_turn(cluster, timeout) as turn, Bulk(cluster, turn) as bulk:
        turn.before_writing()  # so that the totals are counted again, even in an empty index
        lexicon = Lexicon(turn.state.settings["language"])
        for run in in_runs(scan_records(cluster)):
            delete(cluster, bulk, by_ids(scanned.id for scanned in run if not scanned.document))
            replace(cluster, bulk, turn, [as_batch([scanned for scanned in run if scanned.is_whole])], lexicon)


def faults(cluster: Cluster) -> list[str]:
    before = read_state(cluster).state
    counts: Counter[str] = Counter()
    torn, passages, lexicon = [], 0, Lexicon(before.settings["language"])
    for run in in_runs(scan_records(cluster, tokens=True)):
        passages += sum(len(scanned.passages) for scanned in run)
        torn += [scanned.id for scanned in run if scanned.document and not scanned.is_whole]
        counts.update(_passage_faults(run, lexicon, before.settings["dimensions"]))
    found = [f"{count:,} {fault}" for fault, count in counts.items()]
    found += [f"a failed write left {id!r} half written; delete it and add it again" for id in torn[:_NAMED]]
    if torn[_NAMED:]:
        found.append(f"{len(torn) - _NAMED:,} more documents are half written")
    if passages != before.passages and before.settled and read_state(cluster).state == before:
        found.append(f"the statistics count {before.passages:,} passages, and there are {passages:,}")
    return found


def _passage_faults(run: list[Scanned], lexicon: Lexicon, dimensions: int | None) -> Iterator[str]:
    sound = []
    for scanned in run:
        sizes = {len(binary(hit, "vector")) // 2 for hit in scanned.passages}
        if not scanned.document:
            yield from ["passages belong to no document"] * len(scanned.passages)
        elif dimensions is not None and sizes - {dimensions}:
            yield "documents have a vector of the wrong size"
        elif scanned.is_whole:
            sound.append(scanned)
    for scanned, document in zip(sound, analyse(as_batch(sound), lexicon), strict=True):
        for hit, passage in zip(scanned.passages, document.passages, strict=True):
            if binary(hit, "tokens") != passage.tokens:
                yield "passages are indexed under other terms than those of their text"
