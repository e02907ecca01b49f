"""Building a segment's arrays from parts, each analysed from SQLite or taken from the live rows of an older segment."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from ... import metadata
from ...analysis.analyzer import FLAG_BITS
from ...analysis.lexicon import Lexicon
from ...fields import field_terms
from ...threads import cores, in_threads
from ...vectors import half_bits
from ..protocol import order_of, sample_key
from ..records import decode_passage, stacked
from .inversion import count_holders, invert, number_terms, renumber
from .quantised import quantise
from .segment_file import Arrays
from .tables import SourceRow

_CENTRE_SAMPLE = 2048
_THREADED_ROWS = 4096


class Part(NamedTuple):
    """Consecutive passages, with dictionaries of their own."""

    numbers: np.ndarray
    ids: list[bytes]
    positions: np.ndarray
    sample_keys: np.ndarray
    terms: np.ndarray
    tokens: np.ndarray
    token_counts: np.ndarray
    fields: list[bytes]
    field_pairs: np.ndarray  # index into `fields` << 32 | row
    vectors: np.ndarray

    @property
    def weight(self) -> int:
        """Bytes that grow with the size of the passages."""
        return self.tokens.nbytes + self.vectors.nbytes + self.field_pairs.nbytes


def analyze(rows: Sequence[SourceRow], lexicon: Lexicon) -> Part:
    numbers, ids, positions, titles, stored_metadata, texts, layouts, vectors = zip(*rows, strict=True)
    tokens, token_counts = lexicon.tokens(list(map(decode_passage, titles, texts, layouts)))
    terms, tokens = number_terms(tokens)

    fields: dict[bytes, int] = defaultdict(count().__next__)
    known = {stored: [fields[term] for term in field_terms(metadata.decode(stored))] for stored in set(stored_metadata)}
    held = [known[stored] for stored in stored_metadata]
    pairs = np.array([number for numbers in held for number in numbers], np.int64) << 32
    pairs |= np.repeat(np.arange(len(rows)), _sizes(held))

    return Part(
        np.array(numbers, np.int64),
        list(map(str.encode, ids)),
        np.array(positions, np.uint32),
        np.fromiter(map(sample_key, ids, positions), np.int64, len(rows)),
        terms,
        tokens,
        token_counts,
        list(fields),
        pairs,
        stacked(vectors).view(np.uint16),
    )


def live_part(arrays: Arrays, live: np.ndarray) -> Part:
    """The rows of a segment that a boolean mask keeps. Nothing of the others is left in the dictionaries."""
    token_counts = np.diff(arrays.token_offsets)
    tokens = arrays.tokens[np.repeat(live, token_counts)]
    used = np.zeros(len(arrays.dictionary), bool)
    used[tokens >> FLAG_BITS] = True

    kept = live[arrays.field_rows]
    field_numbers = np.repeat(np.arange(len(arrays.field_starts) - 1), np.diff(arrays.field_starts))[kept]
    used_fields = np.bincount(field_numbers, minlength=len(arrays.field_starts) - 1) > 0
    pairs = (np.cumsum(used_fields) - 1)[field_numbers] << 32 | (np.cumsum(live) - 1)[arrays.field_rows[kept]]

    sample_keys = np.empty(len(live), np.int64)
    sample_keys[arrays.sample_rows] = arrays.sample_keys
    return Part(
        arrays.numbers[live],
        _unpack(arrays.ids, arrays.id_offsets, live),
        arrays.positions[live],
        sample_keys[live],
        np.where(used, arrays.dictionary, 0),
        tokens,
        token_counts[live],
        _unpack(arrays.fields, arrays.field_offsets, used_fields),
        pairs,
        arrays.vectors if live.all() else arrays.vectors[live],
    )


def build(parts: Sequence[Part]) -> Arrays:
    ids = [id for part in parts for id in part.ids]
    sample_keys = np.concatenate([part.sample_keys for part in parts])
    sample_rows = np.argsort(sample_keys)
    threads = cores() if len(ids) >= _THREADED_ROWS else 1
    postings, vectors, fields = in_threads(lambda step: step(parts), [_postings, _vectors, _fields], threads)
    arrays = Arrays(
        numbers=np.concatenate([part.numbers for part in parts]),
        ids=np.frombuffer(b"".join(ids), np.uint8),
        id_offsets=_offsets(_sizes(ids)),
        positions=np.concatenate([part.positions for part in parts]),
        ranks=order_of(ids).astype(np.uint32),  # the sort is stable, and a document's passages are in order
        sample_keys=sample_keys[sample_rows],
        sample_rows=sample_rows.astype(np.uint32),
        **postings,
        **fields,
        **vectors,
    )
    for array in arrays:
        array.flags.writeable = False  # as when mapped from a file, so that each kernel is compiled once
    return arrays


def _postings(parts: Sequence[Part]) -> dict[str, np.ndarray]:
    dictionary, numbers = np.unique(np.concatenate([[0], *(part.terms for part in parts)]), return_inverse=True)
    offsets = _offsets(np.concatenate([part.token_counts for part in parts]))
    tokens = np.empty(offsets[-1], np.uint32)
    term, token = 1, 0
    for part in parts:
        renumber(part.tokens, numbers[term : term + len(part.terms)], tokens[token : token + len(part.tokens)])
        term, token = term + len(part.terms), token + len(part.tokens)
    tokens.flags.writeable = offsets.flags.writeable = False
    holders = np.zeros(len(dictionary), np.int32)
    count_holders(tokens, offsets, np.arange(len(offsets) - 1), holders)
    starts = _offsets(holders)
    rows, counts, posting_lengths, lengths, peaks = invert(tokens, offsets, starts)
    return {
        "lengths": lengths,
        "tokens": tokens,
        "token_offsets": offsets,
        "dictionary": dictionary,
        "starts": starts,
        "peaks": peaks,
        "posting_rows": rows,
        "posting_counts": counts,
        "posting_lengths": posting_lengths,
    }


def _fields(parts: Sequence[Part]) -> dict[str, np.ndarray]:
    fields = sorted({term for part in parts for term in part.fields})
    places = dict(zip(fields, count(), strict=False))
    renumbered, first_row = [], 0
    for part in parts:
        numbers = np.fromiter(map(places.__getitem__, part.fields), np.int64, len(part.fields))
        renumbered.append(numbers[part.field_pairs >> 32] << 32 | (part.field_pairs & 0xFFFFFFFF) + first_row)
        first_row += len(part.ids)
    pairs = np.sort(np.concatenate(renumbered))
    return {
        "fields": np.frombuffer(b"".join(fields), np.uint8),
        "field_offsets": _offsets(_sizes(fields)),
        "field_starts": _offsets(np.bincount(pairs >> 32, minlength=len(fields))),
        "field_rows": pairs.astype(np.uint32),
    }


def _vectors(parts: Sequence[Part]) -> dict[str, np.ndarray]:
    bits = half_bits(np.concatenate([part.vectors for part in parts]))
    centre = bits[:: len(bits) // _CENTRE_SAMPLE + 1].view(np.float16).mean(axis=0, dtype=np.float32)
    codes, factors = quantise(bits if bits.size else bits[:0], centre)
    return {"vectors": bits, "centre": centre, "codes": codes, "factors": factors}


def _sizes(items: Sequence[Sequence[object]]) -> np.ndarray:
    return np.fromiter(map(len, items), np.int64, len(items))


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def _unpack(data: np.ndarray, offsets: np.ndarray, keep: np.ndarray) -> list[bytes]:
    joined = data.tobytes()
    return [
        joined[start:end] for (start, end), kept in zip(pairwise(offsets.tolist()), keep.tolist(), strict=True) if kept
    ]
