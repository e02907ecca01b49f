"""Each step of a commit, a merge and a compaction fails on purpose. What is left is the index before or after."""

import errno
import os
import resource
import shutil
import signal
import sys
from itertools import count

import pytest

from tests.samples import corpus
from tests.stores.embedded import kills
from twinseek import Index, TwinseekError
from twinseek.errors import StoreError
from twinseek.stores import embedded

CHANGES = {
    "add and merge": lambda index: index.add(corpus(150, seed=1, prefix="new") + corpus(20, seed=2)),
    "delete": lambda index: index.delete(where={"number": {"$lt": 100}}),
    "compact": lambda index: index.compact(),
}
_EFFECTS = {"execute", "executemany", "commit", "write", "flush", "fsync", "unlink", "open"}


def contents(location):
    with Index(location) as index:
        assert index.check() == []
        hits = index.search("badak badop", k=1000, vector=[1.0] * 16)
        return len(index), [(hit.id, hit.text, round(hit.score, 4)) for hit in hits]


def fail_at(step, failure, change, location):
    """Call `failure` in place of the change's `step`th call to SQLite or the file system. False if it has fewer."""
    steps = count()

    def watch(frame, event, function):
        ours = embedded.__path__[0] in frame.f_code.co_filename or "pathlib" in frame.f_code.co_filename
        if event == "c_call" and ours and function.__name__ in _EFFECTS:
            mid_file = function.__name__ == "write" and frame.f_locals["file"].tell() > 2000
            if not mid_file and next(steps) == step:
                failure()

    with Index(location) as index:
        sys.setprofile(watch)
        try:
            change(index)
        finally:
            sys.setprofile(None)
    return next(steps) > step


def in_child(work):
    """The exit status of a forked child that does the work: 0 if that gives False."""
    if not (pid := os.fork()):
        try:
            os._exit(int(work()))
        finally:
            os._exit(2)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def full_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def interrupt():
    raise KeyboardInterrupt


@pytest.fixture
def original(new_index):
    index = new_index(corpus(200))
    index.delete(["d199"])
    index.close()
    return index.location


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("failure", [full_disk, interrupt, "kill"])
def test_every_step_may_fail(original, tmp_path, change, failure):
    def fresh():
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        return shutil.copytree(original, tmp_path / "copy")

    with Index(location := fresh()) as index:
        change(index)
    before, after = contents(original), contents(location)
    for step in count():
        location, unchanged = fresh(), False
        if failure == "kill":
            status = in_child(lambda: fail_at(step, lambda: signal.raise_signal(signal.SIGKILL), change, location))  # noqa: B023
            assert status in (0, -signal.SIGKILL)
            failed = bool(status)
        else:
            try:
                failed = fail_at(step, failure, change, location)
            except (StoreError, KeyboardInterrupt) as error:
                failed, unchanged = True, "nothing was changed" in str(error)
        assert contents(location) in ([before] if unchanged else [before, after]), step
        with Index(location) as index:
            change(index)
        assert contents(location) == after
        if not failed:
            break
    assert step > 15


@pytest.mark.parametrize("room", [40_000, 400_000, 1_500_000])
def test_a_write_that_runs_out_of_room_changes_nothing(original, room):
    def write():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(StoreError), Index(original) as index:
            index.add(corpus(8000, prefix="new"))
        return False

    before = contents(original)
    assert in_child(write) == 0
    assert contents(original) == before


def test_random_kills(location):
    assert kills.run(location, 25) > 6


def test_a_read_only_folder_is_searched_and_refuses_writes(original, monkeypatch):
    before = contents(original)
    files = sorted(os.listdir(original))  # noqa: PTH208
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda *_: False)  # as root, modes would not bind
        assert contents(original) == before
        with pytest.raises(TwinseekError, match="read-only"), Index(original) as index:
            index.add(corpus(1))
    assert sorted(os.listdir(original)) == files  # noqa: PTH208
