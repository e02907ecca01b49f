"""Refused items, lost answers, partial results, and writers that die or stall."""

import os
import signal
import time
from dataclasses import replace

import numpy as np
import pytest

from tests.samples import WORDS, corpus, ids
from tests.stores.opensearch.relay import HANG_UP
from twinseek import Index
from twinseek.errors import CorruptIndex, IndexNotFound, OutOfScope, StoreError
from twinseek.stores.opensearch import bulk, turn
from twinseek.stores.opensearch.state import read_state, replace_state
from twinseek.stores.protocol import Change

VECTOR = np.ones(16)


def long(word, sentences, id="long", **metadata):
    text = " ".join(f"The {word} stands in line {number}." for number in range(sentences))
    return {"id": id, "text": text, "metadata": metadata}


def refusing(relay, status, kind, at=1):
    """Lets all index actions of a bulk request through but one."""

    def change(request):
        request.lines = request.lines[: 2 * at] + request.lines[2 * at + 2 :]
        _, answer = relay.forward(request)
        answer["items"].insert(at, {"index": {"status": status, "error": {"type": kind, "reason": "no"}}})
        return 200, answer | {"errors": True}

    return change


def test_items_that_an_overloaded_server_refused_are_sent_again(relay, relayed):
    relay.on("_bulk", refusing(relay, 429, "rejected_execution_exception"), times=2)
    relay.on("_bulk", lambda request: (429, {"error": {"type": "circuit_breaking_exception"}, "status": 429}))
    relayed.add(corpus(10))
    assert (len(relayed), len(relay.sent("_bulk"))) == (10, 4)


def test_a_refused_item_fails_the_write_and_a_repeat_heals_it(relay, relayed, tmp_path):
    relayed.add([long("kettle", 30)])
    relay.on("_bulk", refusing(relay, 400, "mapper_parsing_exception"))
    with pytest.raises(StoreError, match="mapper_parsing_exception"):
        relayed.add([long("toaster", 60)])
    assert relayed.check() == ["a failed write left 'long' half written; delete it and add it again"]
    with pytest.raises(CorruptIndex, match="half written"):
        relayed.backup(tmp_path / "backup")
    relayed.add([long("blender", 10)])
    assert (relayed.check(), relayed.search("kettle toaster")) == ([], [])


def test_repair_removes_the_passages_of_a_document_that_never_arrived(relay, relayed, monkeypatch):
    relayed.add([long("kettle", 10, "sound")])
    monkeypatch.setattr(bulk, "BULK_BYTES", 4000)
    relay.on("_bulk", lambda request: (403, {"error": {"type": "cluster_block_exception"}}))
    relay.on("_bulk", relay.forward)
    with pytest.raises(StoreError, match="cluster_block_exception"):
        relayed.add([long("toaster", 60)])
    [fault] = relayed.check()
    assert fault.endswith("passages belong to no document")
    assert (relayed.check(repair=True), set(ids(relayed.search("kettle toaster")))) == ([], {"sound"})


def test_requests_are_sized_in_bytes_and_hold_whole_documents(relay, relayed, monkeypatch):
    monkeypatch.setattr(bulk, "BULK_BYTES", 20_000)
    relayed.add([long("kettle", 12, f"d{number}") for number in range(20)])
    requests = relay.sent("_bulk")
    assert len(requests) > 2
    assert all(len(request.body) <= 20_000 and request.lines[-1]["part"] == 0 for request in requests)


def test_a_write_is_invisible_until_it_ends(relay, relayed, location, monkeypatch):
    monkeypatch.setattr(bulk, "BULK_BYTES", 4000)
    relayed.add([long("kettle", 30)])
    with Index(location) as reader:
        seen = {tuple(hit.text for hit in reader.search("stands", k=99))}

        def look(request):
            answer = relay.forward(request)
            seen.add(tuple(hit.text for hit in reader.search("stands", k=99)))
            return answer

        relay.on("_bulk", look, times=99)
        relayed.add([long("toaster", 30)])
        assert (len(seen), reader.search("kettle"), len(relay.sent("_bulk")) > 3) == (1, [], True)


def test_a_shorter_version_in_a_later_batch_leaves_nothing_behind(new_index):
    index = new_index([long("kettle", 30), *corpus(1100, dimensions=0), long("toaster", 8)], passage_size=32)
    assert (index.search("kettle"), len(index)) == ([], 1101)


def test_a_scope_refuses_a_later_batch_before_anything_is_written(new_index):
    index = new_index([{"id": "theirs", "text": "x"}])
    documents = [{"id": id, "metadata": {"tenant": "a"}} for id in [*map(str, range(1100)), "theirs"]]
    with pytest.raises(OutOfScope):
        index.scoped({"tenant": "a"}).add(documents)
    assert len(index) == 1


@pytest.mark.parametrize(("fragment", "skipped"), [("if_seq_no", 0), ("if_seq_no", 1), ("_bulk", 0), ("_refresh", 0)])
def test_a_request_whose_answer_is_lost_is_safe_to_send_again(relay, fragment, skipped):
    with Index(relay.url, model=None, timeout=5) as index:
        index.add(corpus(3))
        relay.on(fragment, lambda request: relay.forward(request) and HANG_UP)
        relay.on(fragment, relay.forward, times=skipped)
        assert index.delete(["d0"]) == 1
        assert (len(index), read_state(relay.real).state.writer) == (2, None)


@pytest.mark.parametrize("damage", [{"_shards": {"total": 2, "successful": 1, "failed": 0}}, {"timed_out": True}])
def test_a_partial_answer_never_passes_as_whole(relay, relayed, impatient, damage):
    def partial(request):
        status, answer = relay.forward(request)
        answer.get("responses", [answer])[-1].update(damage)
        return status, answer

    relayed.add(corpus(5))
    relay.on("search", partial, times=10**6)
    for read in (lambda: relayed.search(WORDS[0], vector=VECTOR), lambda: relayed.get(["d0"]), lambda: len(relayed)):
        with pytest.raises(StoreError, match="partial answer"):
            read()


def test_a_write_that_did_not_become_visible_everywhere_fails(relay, relayed, impatient):
    relay.on("_refresh", lambda request: (200, {"_shards": {"total": 2, "successful": 0, "failed": 0}}), times=10**6)
    with pytest.raises(StoreError, match="could not refresh"):
        relayed.add(corpus(3))
    relay.answer = relay.forward
    assert (read_state(relay.real).state.writer, relayed.delete(["d0"]), len(relayed)) == (None, 1, 2)


def test_a_write_after_a_drop_does_not_bring_the_index_back(relay, relayed, location):
    def drop_first(request):
        Index(location).drop()
        return relay.forward(request)

    relay.on("_bulk", drop_first)
    with pytest.raises(IndexNotFound):
        relayed.add(corpus(3))
    assert relay.real.request("GET", f"/{relay.name}*") == {}


def test_a_document_that_changes_during_a_search_is_shown_as_it_was_found(new_index):
    index = new_index([long("kettle", 30, tenant="a")], passage_size=32)
    with index.store.snapshot() as snapshot:
        rows = snapshot.rows("long", range(1))
        index.add([long("secret", 30, tenant="b")])
        assert "kettle" in snapshot.passages(rows)[0].text
        assert len(snapshot.rows("long", range(1, 3))) == 0


def test_settings_change_only_if_the_records_are_written(relay, relayed):
    relayed.add(corpus(2))
    relay.on("_bulk", lambda request: (400, {"error": "no"}))
    with pytest.raises(StoreError):
        relayed.store.write(Change(delete_ids=["d0"], revise=lambda settings: settings | {"tuned": {"depth": 5}}))
    assert relayed.info()["tuned"] is None


def test_a_writer_waits_for_a_live_one_however_long_that_takes(new_index, monkeypatch):
    monkeypatch.setattr(turn, "LEASE_SECONDS", 2)
    index = new_index()
    with turn.take_turn(index.store.cluster, 0), Index(index.location, timeout=3) as other:
        with pytest.raises(StoreError, match="busy"):
            other.add(corpus(1))
        assert len(other) == 0


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_turn_of_a_killed_writer_is_taken_over(relay, relayed, monkeypatch):
    def kill(request):
        answer = relay.forward(request)
        os.kill(child, signal.SIGKILL)
        return answer and HANG_UP

    relay.on("_bulk", kill)
    if not (child := os.fork()):
        try:
            relayed.add([long("kettle", 60)])
        finally:
            os._exit(0)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    monkeypatch.setattr(turn, "LEASE_SECONDS", 1)
    relayed.add([long("toaster", 8)])
    assert (relayed.search("kettle"), len(relayed)) == ([], 1)


def test_a_turn_that_was_abandoned_long_ago_needs_no_waiting(location):
    with Index(location, model=None, timeout=0) as index:
        old = read_state(cluster := index.store.cluster)
        replace_state(cluster, replace(old.state, writer="gone", renewed=time.time() - 3600), old)
        assert index.add(corpus(1)) == 1


def test_a_writer_that_lost_its_turn_writes_no_more(relay, relayed, monkeypatch):
    def take_over(settings):
        old = read_state(relay.real)
        replace_state(relay.real, replace(old.state, writer="another"), old)
        monkeypatch.setattr(turn, "LEASE_SECONDS", 0)
        return settings

    relayed.add(corpus(2))
    with pytest.raises(StoreError, match="another took its turn"):
        relayed.store.write(Change(delete_ids=["d0"], revise=take_over))
    assert (len(relay.sent("_bulk")), read_state(relay.real).state.writer) == (1, "another")
