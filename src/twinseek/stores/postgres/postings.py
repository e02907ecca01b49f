"""The keyword index: for each term, the passages that hold it, in blocks that cover separate ranges of numbers.

A row for each posting would be several times as large, and summing such rows in SQL is what makes ranking slow there.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...analysis.analyzer import BESIDE, FLAG_BITS
from ...runs import runs
from .database import Session
from .wire import bigints

POSTING = np.dtype([("key", "<u8"), ("length", "<u4")])  # key: the passage's number << COUNT_BITS | the term's count
COUNT_BITS = 24
MOST_COUNT = (1 << COUNT_BITS) - 1  # BM25 is flat long before
BLOCK = 330  # postings: two full blocks fill a page
_OPEN_BELOW = 100  # a last block this small is rewritten to take new postings; after that they start another
_PENDING_BYTES = 32_000_000  # of tokens
_TERMS_AT_ONCE = 1000
_END = 2**63 - 1

# Each (term, number) names the block that holds that number, or would. Each comes with whether it was the last.
_TAKE = """
DELETE FROM {postings} taken WHERE ctid = ANY(ARRAY(
    SELECT DISTINCT b.ctid FROM unnest($1::bigint[], $2::bigint[]) wanted (term, number), LATERAL (
        SELECT ctid, size FROM {postings} WHERE term = wanted.term AND first <= wanted.number
        ORDER BY first DESC LIMIT 1) b
    WHERE wanted.number < $3 OR b.size < $4))
RETURNING term, first, block, NOT EXISTS (SELECT FROM {postings} WHERE term = taken.term AND first > taken.first)
"""


class Inverted(NamedTuple):
    """Postings in the order of their terms, and then of their passages."""

    terms: np.ndarray
    postings: np.ndarray
    length: int  # of all the passages


def numbers_of(postings: np.ndarray) -> np.ndarray:
    return (postings["key"] >> COUNT_BITS).view(np.int64)


def invert(passages: Sequence[tuple[int, bytes]]) -> Inverted:
    """The postings of passages, each given as its number and tokens. Numbers ascend."""
    numbers = np.array([number for number, _ in passages], np.uint64)
    tokens = np.frombuffer(b"".join([tokens for _, tokens in passages]), np.int64)
    owners = np.repeat(np.arange(len(passages), dtype=np.int32), [len(tokens) // 8 for _, tokens in passages])
    lengths = np.bincount(owners[tokens & BESIDE == 0], minlength=len(passages))
    terms = tokens >> FLAG_BITS
    order = terms.argsort(kind="stable")[np.count_nonzero(terms == 0) :]  # term 0 marks the heading
    terms, owners = terms[order], owners[order]
    starts = _run_starts(terms, owners)
    counts, owners = np.diff(starts, append=len(terms)), owners[starts]
    postings = np.empty(len(starts), POSTING)
    postings["key"] = numbers[owners] << COUNT_BITS | np.minimum(counts, MOST_COUNT).astype(np.uint64)
    postings["length"] = lengths[owners]
    return Inverted(terms[starts], postings, int(lengths.sum()))


def unpacked(rows: Sequence[tuple[int, bytes]]) -> tuple[np.ndarray, np.ndarray]:
    """The term of each posting, and the postings, of rows that hold a term and a block."""
    sizes = [len(block) // POSTING.itemsize for _, block in rows]
    postings = np.frombuffer(b"".join([block for _, block in rows]), POSTING)
    return np.repeat(np.array([term for term, _ in rows], np.int64), sizes), postings


class PostingsEditor:
    """Gathers the passages that come and go, so that a term's blocks are rewritten once for many of them."""

    def __init__(self, session: Session) -> None:
        self._session, self._bytes = session, 0
        self._added: list[tuple[int, bytes]] = []
        self._removed: list[tuple[int, bytes]] = []
        self.passages = self.length = 0  # what the flushed edits add to the index's totals

    def add(self, number: int, tokens: bytes) -> None:
        """Each number is above all that the index has had."""
        self._added.append((number, tokens))
        self._bytes += len(tokens)

    def remove(self, number: int, tokens: bytes) -> None:
        self._removed.append((number, tokens))
        self._bytes += len(tokens)

    def flush_if_full(self) -> None:
        if self._bytes > _PENDING_BYTES:
            self.flush()

    def flush(self) -> None:
        if not (self._added or self._removed):
            return
        added, removed = invert(self._added), invert(sorted(self._removed))
        gone = np.array([number for number, _ in self._removed], np.int64)
        self.passages += len(self._added) - len(self._removed)
        self.length += added.length - removed.length
        self._added, self._removed, self._bytes = [], [], 0

        growing = added.terms[_run_starts(added.terms)]
        wanted_terms = np.concatenate([removed.terms, growing])
        wanted_numbers = np.concatenate([numbers_of(removed.postings), np.full(len(growing), _END)])
        taken = sorted(self._session.run(_TAKE, bigints(wanted_terms), bigints(wanted_numbers), _END, _OPEN_BELOW))
        terms, postings = unpacked([(term, block) for term, _, block, _ in taken])
        # A block that stays may lie between two that were taken, so each is its own group. New postings join the last.
        firsts = np.array([_END if is_last else first for _, first, _, is_last in taken], np.int64)
        groups = np.repeat(firsts, [len(block) // POSTING.itemsize for _, _, block, _ in taken])

        terms, postings = np.concatenate([terms, added.terms]), np.concatenate([postings, added.postings])
        groups = np.concatenate([groups, np.full(len(added.terms), _END)])
        order = terms.argsort(kind="stable")
        order = order[~np.isin(numbers_of(postings), gone)[order]]
        _write(self._session, terms[order], postings[order], groups[order])


def repack(session: Session) -> None:
    """Join the blocks that deletions and small writes have left part empty."""
    query = f"SELECT term, sum(size) FROM {{postings}} GROUP BY term HAVING count(*) > ceil(sum(size) / {BLOCK}.0)"
    for run in runs(session.run(query), _TERMS_AT_ONCE, _PENDING_BYTES, lambda row: row[1] * POSTING.itemsize):
        terms = bigints([term for term, _ in run])
        rows = session.run("DELETE FROM {postings} WHERE term = ANY($1::bigint[]) RETURNING term, first, block", terms)
        _write(session, *unpacked([(term, block) for term, _, block in sorted(rows)]))


def _write(session: Session, terms: np.ndarray, postings: np.ndarray, *groups: np.ndarray) -> None:
    """Cut ordered postings into blocks. None holds two terms, or two groups."""
    firsts = _run_starts(terms, *groups)
    places = np.arange(len(terms)) - np.repeat(firsts, np.diff(firsts, append=len(terms)))
    starts = np.flatnonzero(places % BLOCK == 0)
    sizes, data, width = np.diff(starts, append=len(terms)).tolist(), postings.tobytes(), POSTING.itemsize
    blocks = (data[start * width : (start + size) * width] for start, size in zip(starts.tolist(), sizes, strict=True))
    rows = zip(terms[starts].tolist(), numbers_of(postings[starts]).tolist(), sizes, blocks, strict=True)
    session.copy("postings", "int8 int8 int4 bytea", rows)


def _run_starts(*columns: np.ndarray) -> np.ndarray:
    """Where any of the columns changes."""
    changes = np.zeros(len(columns[0]), bool)
    changes[:1] = True
    for column in columns:
        changes[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(changes)
