"""Threads and processes share one index."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.samples import WORDS, corpus, ids
from twinseek import Index

pytestmark = [pytest.mark.usefixtures("every_store"), pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")]
VECTOR = np.ones(16)


def in_children(work, count):
    children = [multiprocessing.get_context("fork").Process(target=work, args=[n]) for n in range(count)]
    for child in children:
        child.start()
    for child in children:
        child.join(120)
    assert [child.exitcode for child in children] == [0] * count


def test_an_open_reader_sees_each_commit_and_survives_merges(location):
    with Index(location, model=None) as writer, Index(location) as reader:
        for turn in range(4):
            writer.add(corpus(120, turn, prefix=f"t{turn}-"))
            [first] = ids(reader.search(WORDS[0], k=1, vector=VECTOR))
            writer.delete([first])
            assert first not in ids(reader.search(WORDS[0], vector=VECTOR))
            writer.compact()
            assert len(reader.search(WORDS[0], k=999, vector=VECTOR)) == len(reader) == 119 * (turn + 1)


def test_several_processes_create_one_index_at_once(location):
    def create(number):
        with Index(location, model=None) as index:
            index.add(corpus(40, number, prefix=f"p{number}-"))

    in_children(create, 3)
    with Index(location) as index:
        assert len(index) == 120


def test_a_forked_child_uses_its_parents_index(new_index):
    index = new_index(corpus(150))
    expected = ids(index.search("", vector=VECTOR))

    def work(number):
        assert ids(index.search("", vector=VECTOR)) == expected
        index.add([{"id": f"child{number}", "vector": -VECTOR}])

    in_children(work, 2)
    assert (len(index), ids(index.search("", vector=VECTOR))) == (152, expected)


def test_threads_search_while_others_write(new_index):
    index = new_index(corpus(150))

    def work(number):
        for turn in range(6):
            if number % 2:
                index.add(corpus(30, [number, turn], prefix=f"w{number}-"))
            else:
                assert len(set(ids(index.search(WORDS[turn], k=50, vector=VECTOR)))) == 50

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert len(index) == 210
