"""A writer's turn: a lease in the state record, which a thread renews and which others take over once it lapses."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from ...errors import StoreError, TwinseekError
from .. import refusals
from .cluster import Cluster, Unavailable, patiently, tries
from .layout import PASSAGES
from .searching import counting, search_once, shard_failure, total
from .state import Revision, State, read_state, replace_state, token

LEASE_SECONDS = 30  # as measured by the waiting writer, so clocks need not agree
_ABANDONED_SECONDS = 600  # by the clocks, for a writer whose time-out is shorter than a lease
_RENEWALS = 6  # in one lease


class Turn:
    def __init__(self, cluster: Cluster, revision: Revision) -> None:
        self._cluster, self._revision, self._renewed = cluster, revision, time.monotonic()
        self._lock, self._over = threading.Lock(), threading.Event()
        self.wrote = False
        self.outcome: dict[str, Any] = {}  # the changes to the state that stand if the turn ends well

    @property
    def state(self) -> State:
        return self._revision.state

    def before_writing(self) -> None:
        """A process that was suspended must not write in somebody else's turn."""
        if time.monotonic() - self._renewed > LEASE_SECONDS / 2:
            self.update()
        self.wrote = True

    def update(self, **changes: Any) -> None:
        with self._lock:
            started = time.monotonic()
            state = replace(self.state, renewed=time.time(), **changes)
            while not (revision := replace_state(self._cluster, state, self._revision)):
                current = read_state(self._cluster)
                if current.state.writer != self.state.writer:
                    if state.writer is None and started - self._renewed < LEASE_SECONDS / 2:
                        return  # the release arrived, and only its answer was lost
                    raise StoreError(
                        f"this writer stalled, and another took its turn at {self._cluster.location}; write again"
                    )
                self._revision = current  # an earlier request of ours arrived after all
            self._revision, self._renewed = revision, started

    def publish(self) -> dict[str, Any]:
        """Make all that was written visible, and give the changes to the state that follow."""
        cluster = self._cluster

        def attempt() -> dict[str, Any]:
            shards = cluster.send("POST", f"{cluster.path}/_refresh")["_shards"]
            answer = search_once(cluster, counting(PASSAGES, aggs={"length": {"sum": {"field": "length"}}}))
            if shards["failed"] or shards["successful"] < answer["_shards"]["total"]:
                raise Unavailable(f"{cluster.location} could not refresh every shard ({shard_failure(shards)})")
            length = int(answer["aggregations"]["length"]["value"])
            return {"generation": token(), "passages": total(answer), "length": length}

        return patiently(attempt)

    @contextmanager
    def renewed(self) -> Iterator[None]:
        def renew() -> None:
            while not self._over.wait(LEASE_SECONDS / _RENEWALS):
                with suppress(TwinseekError):  # `before_writing` raises it, in the thread that can stop
                    self.update()

        thread = threading.Thread(target=renew, name="twinseek-lease", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._over.set()
            thread.join()


@contextmanager
def take_turn(cluster: Cluster, timeout: float) -> Iterator[Turn]:
    """Wait for the turn. When it ends, even by an error, what was written in it is made visible and counted."""
    turn, inherited = _acquire(cluster, timeout)
    published: dict[str, Any] = {}
    try:
        with turn.renewed():
            if inherited:
                turn.update(**turn.publish())
            yield turn
            published = turn.publish() if turn.wrote else {}
    except BaseException:
        with suppress(TwinseekError):
            published = turn.publish() if turn.wrote else {}
        with suppress(TwinseekError):  # failing that, the lease lapses
            # A request may still be on its way, so the next writer refreshes again.
            turn.update(**published, writer=None, settled=not (turn.wrote or inherited))
        raise
    turn.update(**published, **turn.outcome, writer=None, settled=True)


def _acquire(cluster: Cluster, timeout: float) -> tuple[Turn, bool]:
    """The turn, and whether the last writer left records that may not be visible yet."""
    me, watched, since = token(), "", 0.0
    for _ in tries(timeout, longest_pause=0.2):
        revision = read_state(cluster)
        state = revision.state
        if revision.condition != watched:
            watched, since = revision.condition, time.monotonic()
        lapsed = time.monotonic() - since > LEASE_SECONDS or time.time() - state.renewed > _ABANDONED_SECONDS
        claim = replace(state, writer=me, renewed=time.time(), settled=False)
        if (state.writer in (None, me) or lapsed) and (taken := replace_state(cluster, claim, revision)):
            return Turn(cluster, taken), not state.settled
    raise refusals.busy(cluster.location, timeout)
