"""From a batch to what a server indexes: tokens, field terms and sample keys."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ... import metadata
from ...analysis.analyzer import ANALYZER_VERSION, BESIDE
from ...analysis.lexicon import Lexicon
from ...fields import field_terms
from .. import refusals
from ..protocol import Settings, sample_key
from ..records import Batch, DocumentRecord, PassageRecord


class AnalysedPassage(NamedTuple):
    position: int
    record: PassageRecord
    tokens: bytes  # packed int64, as `Candidate.tokens` takes them
    length: int  # that BM25 uses
    vector: np.ndarray | None  # float16
    sample_key: int


class AnalysedDocument(NamedTuple):
    record: DocumentRecord
    fields: list[bytes]  # its field terms, sorted
    passages: list[AnalysedPassage]


def require_analyzer(location: str, settings: Settings) -> None:
    """A server holds the terms themselves, so those of another analyzer would silently match nothing."""
    if settings["analyzer"] != ANALYZER_VERSION:
        raise refusals.other_version(location, "analyzer", settings["analyzer"], ANALYZER_VERSION)


def analyse(batch: Batch, lexicon: Lexicon) -> Iterator[AnalysedDocument]:
    owned = list(batch.by_document())
    tokens, counts = lexicon.tokens([each.passage(document) for document, own in owned for each in batch.passages[own]])
    ends, packed = np.append(0, np.cumsum(counts)), tokens.tobytes()
    streams = [packed[start:end] for start, end in pairwise((8 * ends).tolist())]
    lengths = np.diff(np.append(0, np.cumsum(tokens & BESIDE == 0))[ends]).tolist()
    vectors = [None] * len(streams) if batch.vectors is None else list(batch.vectors)
    fields = cache(lambda stored: sorted(field_terms(metadata.decode(stored))))
    for document, own in owned:
        passages = [
            AnalysedPassage(position, *parts, sample_key(document.id, position))
            for position, parts in enumerate(
                zip(batch.passages[own], streams[own], lengths[own], vectors[own], strict=True)
            )
        ]
        yield AnalysedDocument(document, fields(document.metadata), passages)
