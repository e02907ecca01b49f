"""The best passages of both channels, which one statement finds unless a filter or a tie makes it look further."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...filters import Filter
from ..protocol import Keywords
from . import graph
from .conditions import Statement
from .database import Session
from .postings import MOST_COUNT, numbers_of
from .wire import bigints, doubles, halfvec

CANDIDATE = "p.number, p.id, p.position, p.tokens, halfvec_send(p.vector)"
_BY_TERMS, _BY_VECTOR = 0, 1
_BEYOND_CUT = 20  # taken from the graph beyond those asked for, to see where a tie ends
_GROWTH = 4


def bm25(keywords: Keywords, postings: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the passages that hold any of the terms, ascending, and their scores."""
    joined, slots = np.concatenate(postings), np.repeat(np.arange(len(postings)), list(map(len, postings)))
    scores = keywords.shares(slots, (joined["key"] & MOST_COUNT).astype(float), joined["length"])
    numbers = numbers_of(joined)
    order = numbers.argsort(kind="stable")  # sums run in the order of the terms, so equal passages tie exactly
    numbers = numbers[order]
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    return numbers[starts], np.add.reduceat(scores[order], starts)


class ByTerms:
    """Sends the best scores to the server, which applies the filter and settles ties. If too few pass, sends more."""

    def __init__(self, numbers: np.ndarray, scores: np.ndarray, n: int, where: Filter | None) -> None:
        self._numbers, self._scores, self._n, self._where = numbers, scores, n, where
        self._offered = n * _GROWTH if where else n

    def query(self, statement: Statement) -> str:
        numbers, scores = self._numbers, self._scores
        if self._offered < len(scores):
            best = scores >= np.partition(scores, -self._offered)[-self._offered]
            numbers, scores = numbers[best], scores[best]
        offered = (
            f"unnest({statement.bind(bigints(numbers), 'bigint[]')}, {statement.bind(doubles(scores), 'float8[]')})"
        )
        return f"""SELECT {_BY_TERMS}, false, p.ctid FROM {offered} c (number, score) JOIN {{passages}} p USING (number)
            WHERE {statement.passage_tested(self._where)}
            ORDER BY score DESC, p.id, p.position LIMIT {self._n}"""

    def accepts(self, found: list[Any]) -> bool:
        done = len(found) == self._n or self._offered >= len(self._scores)
        self._offered *= _GROWTH
        return done


class ByVector:
    """Walks the graph if `approximate`. Where that gives too few, or a tie runs past its end, compares every vector."""

    def __init__(
        self, vector: np.ndarray, n: int, where: Filter | None, few: np.ndarray | None, approximate: bool
    ) -> None:
        """`few` lists the passages that pass the filter, if it is that narrow."""
        self._vector, self._n, self._where, self._few, self._approximate = vector, n, where, few, approximate

    def query(self, statement: Statement) -> str:
        vector, size = statement.bind(halfvec(self._vector), "halfvec"), len(self._vector)
        passing = f"SELECT ctid, vector <#> {vector} AS distance, id, position FROM {{passages}} p WHERE "
        at_end = "false"
        if self._approximate:
            passing += statement.passage_tested(self._where)
            passing += f" ORDER BY {graph.indexed('p.vector', size)} <#> {graph.indexed(vector, size)}"
            passing += f" LIMIT {self._n + _BEYOND_CUT}"
            at_end = "distance = max(distance) OVER ()"
        elif self._few is None:
            passing += statement.passage_passes(self._where)
        else:
            passing += f"number = ANY({statement.bind(bigints(self._few), 'bigint[]')})"
        return f"SELECT {_BY_VECTOR}, {at_end}, ctid FROM ({passing}) p ORDER BY distance, id, position LIMIT {self._n}"

    def accepts(self, found: list[Any]) -> bool:
        done = not self._approximate or (len(found) == self._n and not any(row[1] for row in found))
        self._approximate = False
        return done


def best(session: Session, statement: Callable[[], Statement], *channels: ByTerms | ByVector | None) -> list[list[Any]]:
    """The `CANDIDATE` columns of what each of the two channels finds."""
    results: list[list[Any]] = [[], []]
    pending = {number: channel for number, channel in enumerate(channels) if channel}
    while pending:
        written = statement()
        union = " UNION ALL ".join([f"({channel.query(written)})" for channel in pending.values()])
        rows = session.run(
            f"""SELECT channel, at_end, p.* FROM ({union}) c (channel, at_end, place),
            LATERAL (SELECT {CANDIDATE} FROM {{passages}} p WHERE ctid = place OFFSET 0) p""",
            *written.parameters,
        )
        for number, channel in list(pending.items()):
            if channel.accepts(found := [row for row in rows if row[0] == number]):
                results[number] = [row[2:] for row in found]
                del pending[number]
    return results
