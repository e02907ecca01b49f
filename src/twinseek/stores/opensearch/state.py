"""The one record that is not a document's: the settings, the totals, and whose turn it is to write."""

import uuid
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self

import orjson

from .. import refusals
from ..protocol import Settings
from .cluster import Cluster, Json


def token() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class State:
    settings: Settings
    knn: bool  # whether vectors also go into the k-NN plugin's graph
    generation: str = field(default_factory=token)  # changes whenever a write has become visible
    passages: int = 0
    length: int = 0  # of all passages
    writer: str | None = None
    renewed: float = 0  # when the writer last said that it is alive, by its own clock
    settled: bool = True  # false if records may have been written since the last refresh

    def dumps(self) -> str:
        return orjson.dumps(asdict(self)).decode()

    @classmethod
    def loads(cls, stored: str) -> Self:
        return cls(**orjson.loads(stored))


class Revision(NamedTuple):
    """A state as the server holds it. Replacing it succeeds only if nobody else has done so first."""

    state: State
    condition: str


def read_state(cluster: Cluster) -> Revision:
    if not (revision := find_state(cluster)):
        raise refusals.not_found(cluster.location)
    return revision


def find_state(cluster: Cluster) -> Revision | None:
    answer = cluster.request("GET", f"{cluster.path}/_doc/state?stored_fields=state", expect=[404])
    return _revision(State.loads(answer["fields"]["state"][0]), answer) if answer.get("found") else None


def replace_state(cluster: Cluster, state: State, old: Revision | None) -> Revision | None:
    """Store a state in place of `old`. None if another came first, or if this request did and was sent again."""
    path = f"{cluster.path}/_doc/state?require_alias=true&{old.condition if old else 'op_type=create'}"
    answer = cluster.request("PUT", path, {"state": state.dumps()}, expect=[409])
    return None if "error" in answer else _revision(state, answer)


def _revision(state: State, answer: Json) -> Revision:
    return Revision(state, f"if_seq_no={answer['_seq_no']}&if_primary_term={answer['_primary_term']}")
