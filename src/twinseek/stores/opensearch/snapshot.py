"""Reading an index for one search.

The server keeps no snapshot for it: that would cost two more round trips, and be lost with a node. Instead each
candidate arrives with all that its hit will show, and what is fetched later must be of the same version.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...errors import StoreError
from ...filters import Filter
from ..cutting import best_by_terms
from ..protocol import SAMPLE, Keywords, Settings, Statistics
from ..records import Batch, DocumentRecord, StoredPassage, stacked
from ..served.snapshot import Candidate, GenerationCache, ServedSnapshot
from .cluster import Cluster, Json
from .dense import exact_query, graph_query
from .filtering import Translated, matching, translate
from .layout import DOCUMENTS, LAST_PART, ORDER, PASSAGES, PassageValue, binary, document_of, position_of, version_of
from .scanning import scan_batches
from .searching import IDS_AT_ONCE, PAGE, by_ids, counting, every_hit, hits, request, search, search_many, total
from .sparse import count_holders, keyword_query
from .state import State

_CANDIDATE = ["passage", "tokens", "vector"]
_BEST_FIRST = [{"_score": "desc"}, *ORDER]
_DOCUMENTS_AT_ONCE = 100
_REMEMBERED_TERMS = 200_000
_CHEAP_SCAN = 100_000  # passages


@dataclass
class Remembered:
    """What a store keeps between searches, until the next write."""

    generation: str
    holders: dict[int, int] = field(default_factory=dict)
    sample: GenerationCache = field(default_factory=GenerationCache)


class OpenSearchSnapshot(ServedSnapshot):
    def __init__(self, cluster: Cluster, state: State, remembered: Remembered) -> None:
        super().__init__()
        self._cluster, self._state, self._remembered = cluster, state, remembered
        self._holders: dict[int, int] = {}
        self._hits: list[Json] = []  # by row
        self._rows: dict[tuple[str, int], int] = {}
        self._first_rows: dict[str, int] = {}
        self._versions: dict[str, str] = {}

    @property
    def settings(self) -> Settings:
        return self._state.settings

    def statistics(self, terms: np.ndarray) -> Statistics:
        listed, shared, state = terms.tolist(), self._remembered.holders, self._state
        self._holders = {term: count for term in listed if (count := shared.get(term)) is not None} | self._holders
        if unknown := [term for term in listed if term not in self._holders]:
            counted = dict(zip(unknown, count_holders(self._cluster, np.array(unknown)).tolist(), strict=True))
            self._holders |= counted
            if len(shared) > _REMEMBERED_TERMS:
                shared.clear()
            shared |= counted
        holders = np.array([self._holders[term] for term in listed], np.int64)
        passages = max(state.passages, int(holders.max(initial=0)))  # a write becomes visible just before its totals
        return Statistics(passages, state.length / state.passages if state.length else 1.0, holders)

    def top(
        self, keywords: Keywords | None, vector: np.ndarray | None, n: int, where: Filter | None
    ) -> tuple[np.ndarray, np.ndarray]:
        passing = translate(where)
        asked = n + n // 4 + 10  # the server's keyword scores, and a graph's neighbours, are approximate
        by_graph = self._state.knn and asked <= PAGE
        searches: dict[str, tuple[Json, int]] = {}
        if keywords:
            searches["sparse"] = keyword_query(keywords, self.statistics(keywords.terms), passing), asked
        if vector is not None:
            searches["dense"] = (
                (graph_query(vector, asked, passing), asked) if by_graph else (exact_query(vector, passing), n)
            )
        found = self._best(searches, f"q{keywords.terms.sum()}" if keywords else None)
        by_terms, by_vector = self._admit(found.get("sparse", [])), found.get("dense", [])
        if keywords:  # the server keeps a passage's length in one byte, so its scores differ a little
            by_terms = best_by_terms(self, by_terms, keywords, n)
        if by_graph and vector is not None:
            by_vector = self._completed(by_vector, vector, n, passing)
        return by_terms, self._admit(by_vector[:n])

    def sample(self) -> np.ndarray:
        body = request(PASSAGES, ["vector"], sort=[{"sample": "asc"}], size=SAMPLE)

        def fetch() -> np.ndarray:
            vectors = [binary(hit, "vector") for hit in hits(search(self._cluster, body))]
            return stacked(vectors or [bytes(2 * self.settings["dimensions"])])  # all may just have been deleted

        return self._remembered.sample.get(self._state.generation, fetch)

    def rows(self, id: str, positions: range | None = None) -> np.ndarray:
        queries: list[Json] = [PASSAGES, {"term": {"id": id}}]
        if positions is not None:
            queries.append({"range": {"part": {"gte": positions.start, "lte": min(positions.stop, LAST_PART)}}})
        found = list(every_hit(self._cluster, request(matching(*queries), _CANDIDATE)))
        if version := self._version(id):  # a newer one may lie outside the filter that let the document through
            found = [hit for hit in found if PassageValue.of(hit).version == version]
        return self._admit([hit for hit in found if positions is None or position_of(hit["sort"][-1]) in positions])

    def documents(self, ids: Sequence[str]) -> list[DocumentRecord]:
        found = []
        for hit in self._document_hits(ids):
            found.append(document := document_of(hit))
            self._versions.setdefault(document.id, version_of(hit["fields"]["document"][0]))
        return found

    def count(self, where: Filter | None = None) -> int:
        return total(search(self._cluster, counting(matching(DOCUMENTS, *translate(where).queries))))

    def scan(self, after: str | None = None) -> Iterator[Batch]:
        return scan_batches(self._cluster, after)

    def stamps(self, source: str) -> dict[str, str]:
        owned = every_hit(self._cluster, request({"term": {"source": source}}, ["stamp"]))
        return {hit["sort"][0]: hit["fields"]["stamp"][0] for hit in owned}

    def known_vectors(self, digests: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        known = {}
        for start in range(0, len(digests) if self._state.passages else 0, IDS_AT_ONCE):
            query = {"terms": {"digest": [digest.hex() for digest in digests[start : start + IDS_AT_ONCE]]}}
            body = request(query, ["digest", "vector"], sort=["_doc"], size=IDS_AT_ONCE, collapse={"field": "digest"})
            for hit in hits(search(self._cluster, body)):
                known[bytes.fromhex(hit["fields"]["digest"][0])] = np.frombuffer(binary(hit, "vector"), np.float16)
        return known

    def fetch_candidates(self, rows: list[int]) -> Mapping[int, Candidate]:
        return {}  # a row is made only from a hit that brings its candidate

    def fetch_passages(self, rows: list[int]) -> Mapping[int, StoredPassage]:
        keys, values = self.keys(np.array(rows)), [PassageValue.of(self._hits[row]) for row in rows]
        apart = [id for (id, _), value in zip(keys, values, strict=True) if value.metadata is None]
        long = {(h["sort"][0], version_of(h["fields"]["document"][0])): h for h in self._document_hits(apart)}
        found = {}
        for row, (id, position), value in zip(rows, keys, values, strict=True):
            if value.metadata is not None:
                metadata = value.metadata.encode()
            elif hit := long.get((id, value.version)):
                metadata = document_of(hit).metadata
            else:
                raise StoreError(f"{id!r:.60} changed during the search; search again, and run check if it recurs")
            found[row] = StoredPassage(id, position, value.title, metadata, value.text, value.record(None).layout)
        return found

    def _best(self, searches: dict[str, tuple[Json, int]], preference: str | None = None) -> dict[str, list[Json]]:
        """The first hits of each query. Copies of a shard differ a little in their statistics, so a query that is
        asked again, for its next page, prefers the same ones."""
        bodies = {
            name: request(query, _CANDIDATE, sort=_BEST_FIRST, size=min(n, PAGE))
            for name, (query, n) in searches.items()
        }
        headers = {
            name: {"search_type": "dfs_query_then_fetch", "preference": preference} if name == "sparse" else {}
            for name in searches
        }
        found: dict[str, list[Json]] = {name: [] for name in searches}
        while bodies:
            answers = search_many(self._cluster, list(bodies.values()), [headers[name] for name in bodies])
            for name, answer in zip(list(bodies), answers, strict=True):
                found[name] += (page := hits(answer))
                if len(page) < bodies[name]["size"] or (left := searches[name][1] - len(found[name])) <= 0:
                    del bodies[name]
                else:
                    bodies[name] |= {"search_after": page[-1]["sort"], "size": min(left, PAGE)}
        return found

    def _completed(self, found: list[Json], vector: np.ndarray, n: int, passing: Translated) -> list[Json]:
        """A graph may find too few under a filter, and picks among equals as it likes. A scan does neither."""
        tied = len(found) > n and found[n - 1]["sort"][0] == found[-1]["sort"][0]
        if len(found) < n or (tied and self._state.passages <= _CHEAP_SCAN):
            return self._best({"dense": (exact_query(vector, passing), n)})["dense"]
        return found

    def _admit(self, found: list[Json]) -> np.ndarray:
        """The distinct rows of hits. A passage that was met before keeps its row, and what was sent of it then."""
        rows = []
        for hit in found:
            id, part = hit["sort"][-2:]
            key = id, position_of(part)
            rows.append(row := self._rows.setdefault(key, len(self._hits)))
            if row == len(self._hits):
                self._hits.append(hit)
                self._first_rows.setdefault(id, row)
                self.candidates[row] = Candidate(*key, binary(hit, "tokens"), binary(hit, "vector"))
        return np.fromiter(dict.fromkeys(rows), np.int64)

    def _version(self, id: str) -> str | None:
        """The version of a document that this snapshot has shown."""
        if id in self._first_rows:
            return PassageValue.of(self._hits[self._first_rows[id]]).version
        return self._versions.get(id)

    def _document_hits(self, ids: Sequence[str]) -> Iterator[Json]:
        for query in by_ids(ids):
            body = request(matching(DOCUMENTS, query), document=True, size=_DOCUMENTS_AT_ONCE)
            yield from every_hit(self._cluster, body)
