"""Kills writers at random while readers watch. For a long run: python -m tests.stores.embedded.kills 500

Batch `n` of a writer adds its own documents and rewrites that writer's `head`, so a torn batch always shows.
"""

import multiprocessing
import sys
import time
from collections import Counter
from itertools import count
from tempfile import TemporaryDirectory

import numpy as np

from twinseek import Index

WRITERS, _KEPT = ("left", "right"), 6


def _size(number):
    return (3, 40, 120)[number % 3]  # stays in the tail, fills it, and makes a segment


def _batch(writer, number):
    """Batches take turns in `_KEPT` slots, so that the index is rewritten and merged, and stays small."""
    metadata = {"writer": writer, "batch": number}
    ids = [f"{writer}-head", *(f"{writer}-{number % _KEPT}-{at}" for at in range(_size(number)))]
    return [{"id": id, "text": f"{writer} entry", "metadata": metadata, "vector": [1, number]} for id in ids]


def _head(index, writer):
    return max([document.metadata["batch"] for document in index.get([f"{writer}-head"])], default=-1)


def verify(index, writer, acknowledged):
    for mode in ("sparse", "dense"):
        hits = index.search(writer, k=1000, depth=1000, mode=mode, vector=[1, 0], where={"writer": writer})
        found = Counter(hit.metadata["batch"] for hit in hits)
        head = max(found, default=-1)
        expected = {number: _size(number) + (number == head) for number in range(max(head - _KEPT + 1, 0), head + 1)}
        assert head >= acknowledged and found == expected, (mode, acknowledged, found)


def _write(location, writer, acknowledged):
    with Index(location) as index:
        for number in count(_head(index, writer) + 1):
            index.add(_batch(writer, number))
            acknowledged.value = number
            if number % 10 == 0:
                index.compact()


def run(location, kills, seed=0):
    """Gives how many batches were acknowledged."""
    context, random = multiprocessing.get_context("fork"), np.random.default_rng(seed)
    acknowledged = {writer: context.Value("q", 2, lock=False) for writer in WRITERS}

    def start(writer):
        process = context.Process(target=_write, args=(location, writer, acknowledged[writer]), daemon=True)
        process.start()
        return process

    with Index(location, model=None) as reader:
        for writer in WRITERS:
            for number in range(3):  # also loads the kernels, which the children inherit
                reader.add(_batch(writer, number))
        reader.compact()
        processes = {writer: start(writer) for writer in WRITERS}
        try:
            for _ in range(kills):
                deadline = time.monotonic() + random.uniform(0, 0.15)
                while time.monotonic() < deadline:
                    writer = random.choice(WRITERS)
                    verify(reader, writer, acknowledged[writer].value)
                victim = random.choice(WRITERS)
                assert processes[victim].is_alive()
                processes[victim].kill()
                processes[victim].join()
                with Index(location) as newcomer:
                    verify(newcomer, victim, acknowledged[victim].value)
                processes[victim] = start(victim)
        finally:
            for process in processes.values():
                process.kill()
                process.join()
        assert reader.check() == []
    return sum(value.value + 1 for value in acknowledged.values())


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(f"{run(folder, int(sys.argv[1])):,} acknowledged batches, none lost or torn")
