"""The stored format: an index's mapping, and the records of a document. docs/format.md describes it.

A document is one record, part 0, which also is its passage if it has just one. Otherwise passage `i` is part `i + 1`.
The mapping is fixed, so no metadata can add a field to it. There is no `_source`: a search reads doc values alone.
"""

from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np
import orjson
from xxhash import xxh3_64_hexdigest

from ...analysis.analyzer import FLAG_BITS
from ..protocol import K1, B
from ..records import DocumentRecord, PassageRecord
from ..served.analysed import AnalysedDocument, AnalysedPassage
from .cluster import Json

FORMAT_VERSION = 1
LAST_PART = 2**31 - 1
INLINE_METADATA_BYTES = 16_000  # a search receives the metadata of every candidate, unless it is longer than this

_STORED = {"type": "text", "index": False, "store": True}
_BYTES = {"type": "binary", "doc_values": True}
MAPPING = {
    "dynamic": "strict",
    "_source": {"enabled": False},
    "properties": {
        "state": _STORED,
        # Every record of a document:
        "id": {"type": "keyword"},
        "part": {"type": "integer"},
        "fields": {"type": "keyword", "doc_values": False},
        # Part 0:
        "document": _STORED,
        "source": {"type": "keyword", "doc_values": False},
        "stamp": {"type": "keyword", "index": False},
        # Passages:
        "terms": {"type": "text", "analyzer": "whitespace", "index_options": "freqs", "similarity": "twinseek"},
        "length": {"type": "integer"},
        "sample": {"type": "long"},
        "digest": {"type": "keyword"},
        "passage": _BYTES,
        "tokens": _BYTES,
        "vector": _BYTES,
    },
}
INDEX_SETTINGS = {
    "refresh_interval": -1,  # only the end of a write refreshes, so a search never sees half a document
    "replication.type": "DOCUMENT",  # under segment replication, replicas lag behind a refresh
    "max_terms_count": 2**31 - 1,  # filters have their own limit
    "similarity.twinseek": {"type": "BM25", "k1": K1, "b": B},
}
ORDER = [{"id": "asc"}, {"part": "asc"}]
DOCUMENTS = {"term": {"part": 0}}
PASSAGES = {"exists": {"field": "length"}}
RECORDS = {"exists": {"field": "part"}}


def graph_mapping(dimensions: int) -> Json:
    """The k-NN plugin's field. Vectors have unit length, so the inner product is the cosine."""
    method = {"name": "hnsw", "engine": "faiss", "space_type": "innerproduct"}
    return {"properties": {"graph": {"type": "knn_vector", "dimension": dimensions, "method": method}}}


class PassageValue(NamedTuple):
    """The `passage` field, as a JSON array."""

    version: str  # of the document that it was cut from
    title: str
    metadata: str | None  # None if it is too long to be inline
    text: str
    is_whole: bool  # whether `PassageRecord.text` is None
    layout: str | None

    @classmethod
    def of(cls, hit: Json) -> Self:
        return cls(*orjson.loads(binary(hit, "passage")))

    def record(self, digest: bytes | None) -> PassageRecord:
        layout = self.layout.encode() if self.layout else None
        return PassageRecord(None if self.is_whole else self.text, layout, digest)


def encode(document: AnalysedDocument, graph: bool) -> Iterator[tuple[int, Json]]:
    """Each part with its record. Part 0 comes last: once its stamp is stored, sync does not send the file again."""
    record, passages = document.record, document.passages
    metadata = record.metadata.decode()
    stored = orjson.dumps([record.title, record.text, metadata, *record[4:]]).decode()
    common = {"id": record.id, "fields": [term.hex() for term in document.fields]}
    own = {**common, "part": 0, "document": stored, "source": record.source, "stamp": record.stamp}
    shared = version_of(stored), record.title, metadata if len(record.metadata) <= INLINE_METADATA_BYTES else None
    for passage in passages:
        text, layout, _ = passage.record
        value = *shared, record.text if text is None else text, text is None, layout.decode() if layout else None
        fields = _passage_fields(passage, graph) | {"passage": _base64(orjson.dumps(value))}
        if len(passages) == 1:
            own |= fields
        else:
            yield passage.position + 1, {**common, "part": passage.position + 1, **fields}
    yield 0, own


def _passage_fields(passage: AnalysedPassage, graph: bool) -> Json:
    terms = np.frombuffer(passage.tokens, np.int64) >> FLAG_BITS
    fields: Json = {
        "terms": _joined(terms[terms != 0]),  # term 0 marks the heading
        "length": passage.length,
        "sample": passage.sample_key,
        "digest": passage.record.digest.hex() if passage.record.digest else None,
        "tokens": _base64(passage.tokens),
    }
    if passage.vector is not None:
        fields["vector"] = _base64(passage.vector.tobytes())
        if graph:
            fields["graph"] = passage.vector.astype(np.float32)
    return fields


def document_of(hit: Json) -> DocumentRecord:
    """From a hit on part 0, sorted in ORDER, with the stored field `document`."""
    title, text, metadata, *rest = orjson.loads(hit["fields"]["document"][0])
    return DocumentRecord(hit["sort"][0], title, text, metadata.encode(), *rest)


def version_of(stored_document: str) -> str:
    return xxh3_64_hexdigest(stored_document.encode())


def last_part(passages: int) -> int:
    return passages if passages > 1 else 0


def position_of(part: int) -> int:
    return max(part - 1, 0)


def routing(id: str) -> str:
    """What keeps a document's records in one shard, and starts each `_id`, which is too short for the id itself."""
    return blake2b(id.encode(), digest_size=16).hexdigest()


def spelt(terms: np.ndarray) -> list[str]:
    """Terms as they are indexed."""
    return _joined(terms).split()


def binary(hit: Json, field: str) -> bytes:
    values = hit["fields"].get(field)
    return a2b_base64(values[0] + "==") if values else b""  # the server leaves the padding out


def _joined(terms: np.ndarray) -> str:
    return terms.astype(">i8").tobytes().hex(" ", 8)


def _base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()
