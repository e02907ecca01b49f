"""From a batch to what a server indexes: tokens, field terms and sample keys."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from ... import metadata
from ...analysis.analyzer import BESIDE, analyzer_for
from ...fields import field_terms
from ..protocol import sample_key
from ..records import Batch, DocumentRecord, PassageRecord


class AnalysedPassage(NamedTuple):
    position: int
    record: PassageRecord
    tokens: bytes  # packed int64, as `Candidate.tokens` takes them
    vector: np.ndarray | None  # float16
    sample_key: int

    @property
    def length(self) -> int:
        """The length that BM25 uses."""
        return len(self.tokens) // 8 - int(np.count_nonzero(np.frombuffer(self.tokens, np.int64) & BESIDE))


class AnalysedDocument(NamedTuple):
    record: DocumentRecord
    fields: list[bytes]  # its field terms, sorted
    passages: list[AnalysedPassage]


def analyse(batch: Batch, language: str) -> Iterator[AnalysedDocument]:
    analyzer = analyzer_for(language)
    fields = cache(lambda stored: sorted(field_terms(metadata.decode(stored))))
    for document, own in batch.by_document():
        passages = []
        for position, record in enumerate(batch.passages[own]):
            tokens = analyzer.passage_tokens(record.passage(document))
            vector = None if batch.vectors is None else batch.vectors[own.start + position]
            passages.append(AnalysedPassage(position, record, tokens, vector, sample_key(document.id, position)))
        yield AnalysedDocument(document, fields(document.metadata), passages)
