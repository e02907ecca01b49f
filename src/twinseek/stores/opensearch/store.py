"""The OpenSearch store."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...errors import StoreError
from ..protocol import Change, Settings
from ..served.analysed import require_analyzer
from ..served.scratch import scratch_folder
from . import checking, writing
from .address import Address
from .cluster import Cluster
from .opening import find_index, open_index
from .searching import shard_failure
from .snapshot import OpenSearchSnapshot, Remembered
from .state import read_state
from .turn import take_turn


class OpenSearchStore:
    folder = None

    def __init__(self, location: str, initial: Callable[[], Settings] | None, timeout: float) -> None:
        self.cluster = Cluster(Address.parse(location))
        self.location, self._timeout = self.cluster.location, timeout
        self.scratch = scratch_folder(self.location)
        self._remembered = Remembered("")
        try:
            open_index(self.cluster, initial)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def snapshot(self) -> Iterator[OpenSearchSnapshot]:
        state, remembered = read_state(self.cluster).state, self._remembered
        require_analyzer(self.location, state.settings)
        if remembered.generation != state.generation:
            remembered = self._remembered = Remembered(state.generation)
        yield OpenSearchSnapshot(self.cluster, state, remembered)

    def write(self, change: Change) -> int:
        return writing.write(self.cluster, change, self._timeout, self.scratch)

    def check(self, repair: bool = False) -> list[str]:
        if repair:
            checking.repair(self.cluster, self._timeout)
        return checking.faults(self.cluster)

    def compact(self) -> None:
        cluster = self.cluster
        with take_turn(cluster, self._timeout) as turn:
            turn.before_writing()
            cluster.request("POST", f"{cluster.path}/_flush")
            shards = cluster.request("POST", f"{cluster.path}/_forcemerge?max_num_segments=1", seconds=None)["_shards"]
            if shards["failed"]:
                raise StoreError(f"{self.location} could not merge every shard ({shard_failure(shards)}); try again")

    def close(self) -> None:
        self.cluster.close()

    def drop(self) -> None:
        cluster = Cluster(self.cluster.address)  # this store may be closed already
        self.close()
        try:
            if found := find_index(cluster):
                cluster.request("DELETE", f"/{found[0]}", expect=[404])
        finally:
            cluster.close()
        shutil.rmtree(self.scratch, ignore_errors=True)
