"""A snapshot: one SQLite transaction, and the view of the generation that it sees."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...filters import Filter
from ..protocol import Keywords, Settings, Statistics, parse_settings
from ..records import Batch, DocumentRecord, StoredPassage, passage_numbers, passes
from . import tables

if TYPE_CHECKING:
    from ...analysis.occurrences import Occurrences
    from .view import View


class EmbeddedSnapshot:
    def __init__(self, connection: sqlite3.Connection, load_view: Callable[["EmbeddedSnapshot"], "View"]) -> None:
        self.connection, self._load_view = connection, load_view
        self._view: View | None = None
        self.generation, self._documents, settings = connection.execute(
            "SELECT generation, documents, settings FROM state"
        ).fetchone()
        self.settings: Settings = parse_settings(settings)

    @property
    def view(self) -> "View":
        """Loaded on first use, so that work on documents alone needs no segment and no kernel."""
        if self._view is None:
            self._view = self._load_view(self)
        return self._view

    def statistics(self, terms: np.ndarray) -> Statistics:
        return self.view.statistics(terms)

    def top(
        self, keywords: Keywords | None, vector: np.ndarray | None, n: int, where: Filter | None
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.view.top(keywords, vector, n, where)

    def occurrences(self, rows: np.ndarray, terms: np.ndarray) -> "Occurrences":
        return self.view.occurrences(rows, terms)

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self.view.vectors(rows)

    def sample(self) -> np.ndarray:
        return self.view.sample

    def keys(self, rows: np.ndarray) -> list[tuple[str, int]]:
        return self.view.keys(rows)

    def order(self, rows: np.ndarray) -> np.ndarray:
        return self.view.order(rows)

    def passages(self, rows: np.ndarray) -> list[StoredPassage]:
        return tables.passages(self.connection, self.view.numbers(rows))

    def rows(self, id: str, positions: range | None = None) -> np.ndarray:
        found = self.connection.execute("SELECT number, passages FROM documents WHERE id = ?", [id]).fetchone()
        return self.view.rows_of(passage_numbers(found, positions))

    def documents(self, ids: Sequence[str]) -> list[DocumentRecord]:
        return tables.documents(self.connection, ids)

    def count(self, where: Filter | None = None) -> int:
        return self._documents if where is None else len(self.document_numbers(where))

    def document_numbers(self, where: Filter) -> list[int]:
        empty = self.connection.execute("SELECT number, metadata FROM documents WHERE passages = 0")
        passing = [number for number, stored in empty if passes(stored, where)]
        return self.view.first_numbers(where).tolist() + passing

    def scan(self, after: str | None = None) -> Iterator[Batch]:
        return tables.scan(self.connection, after)

    def stamps(self, source: str) -> dict[str, str]:
        return dict(self.connection.execute("SELECT id, stamp FROM documents WHERE source = ?", [source]))

    def known_vectors(self, digests: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        query = "SELECT vector FROM passages WHERE digest = ? LIMIT 1"  # a text may stand a million times
        rows = ((digest, self.connection.execute(query, [digest]).fetchone()) for digest in digests)
        return {digest: np.frombuffer(row[0], np.float16) for digest, row in rows if row}
