"""Damaged files never crash the interpreter. `check` finds the damage, and repairs whatever is derived."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from tests.samples import corpus
from twinseek import Index, TwinseekError
from twinseek.errors import CorruptIndex, StoreError
from twinseek.stores.embedded.segment_file import SegmentFile


def searches(index):
    options = [{}, {"where": {"group": "g2"}}, {"where": {"number": {"$gt": 5}}, "per_document": 1}]
    queries = ["badak kodop", '"badak badop"', "badakk"]
    return [[hit.id for hit in index.search(q, vector=[1.0] * 16, **each)] for q in queries for each in options]


@pytest.fixture
def built(new_index):
    with new_index(corpus(2500)) as index:
        index.delete(["d7"])
        [segment] = Path(index.location).glob("*.segment")
        return index.location, segment, searches(index)


@pytest.mark.parametrize("size", [None, 0, 10, 100, 5000, -100])
def test_a_missing_or_cut_segment_is_found_and_rebuilt(built, size):
    location, segment, expected = built
    if size is None:
        segment.unlink()
    else:
        segment.write_bytes(segment.read_bytes()[:size])
    with Index(location) as index:
        assert segment.name in index.check()[0]
        assert searches(index) == expected
        assert index.check() == []


def test_a_segment_cut_under_an_open_reader(built):
    location, segment, expected = built
    with Index(location) as index:
        searches(index)
        segment.write_bytes(b"")
        assert searches(index) == expected


def test_a_database_cut_under_an_open_reader(built, tmp_path):
    copy = shutil.copytree(built[0], tmp_path / "copy")
    with Index(copy) as index:
        searches(index)
        os.truncate(copy / "twinseek.db", 20_000)
        with suppress(CorruptIndex):  # SQLite may still hold the pages
            assert searches(index) == built[2]
    with pytest.raises(CorruptIndex), Index(copy) as index:
        searches(index)


def test_flipped_bits_in_each_array_of_a_segment(built, monkeypatch):
    location, segment, expected = built
    monkeypatch.setattr("twinseek.stores.embedded.segment._EXACT_NUMBERS", 200_000)  # so that the codes are read
    sound, random = segment.read_bytes(), np.random.default_rng(0)
    sizes = [-(-array.nbytes // 64) * 64 for array in SegmentFile(segment).arrays]
    for end, size in zip(len(sound) - sum(sizes) + np.cumsum(sizes), sizes, strict=True):
        for flips in (1, 30, size):
            data = np.frombuffer(sound, np.uint8).copy()
            data[random.integers(end - size, end, flips)] ^= 1 << random.integers(8, size=flips, dtype=np.uint8)
            segment.unlink()
            segment.write_bytes(data.tobytes())
            with Index(location) as index, suppress(CorruptIndex), np.errstate(all="ignore"):
                searches(index)
    monkeypatch.undo()
    with Index(location) as index:
        assert "checksum" in index.check()[0]
        assert index.check(repair=True) == []
        assert searches(index) == expected


def test_a_damaged_database_gives_errors_and_is_found(built, tmp_path):
    location, _, _ = built
    sound, random = Path(location, "twinseek.db").read_bytes(), np.random.default_rng(0)
    for trial in range(40):
        copy, data = shutil.copytree(location, tmp_path / f"copy{trial}"), bytearray(sound)
        if trial % 4:
            for at in random.integers(len(data), size=(5, 200, 2000)[trial % 4 - 1]):
                data[at] ^= 1 << random.integers(8)
        else:
            del data[random.integers(len(data)) :]
        (copy / "twinseek.db").write_bytes(data)
        with suppress(TwinseekError), Index(copy) as index:
            assert index.check() or trial % 4 == 1  # a few flips may all fall on unused bytes
            searches(index)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE documents SET text = text || '!' WHERE id = 'x'",
        "UPDATE documents SET title = 'b' WHERE id = 'x'",
        "UPDATE documents SET metadata = CAST('{\"n\":2}' AS BLOB) WHERE id = 'x'",
        "UPDATE passages SET vector = x'003c0100'",
    ],
)
def test_a_silent_change_to_a_stored_document_is_found_and_not_repaired_away(tmp_path, change):
    with Index(tmp_path, model=None) as index:
        index.add([{"id": "x", "title": "a", "text": "some text", "metadata": {"n": 1}, "vector": [1, 0]}])
    with closing(sqlite3.connect(tmp_path / "twinseek.db")) as connection, connection:
        connection.execute(change)
    with Index(tmp_path) as index:
        [fault] = index.check(repair=True)
        assert "'x'" in fault
        index.add([{"id": "x", "text": "some text", "vector": [1, 0]}])
        assert index.check() == []


def test_a_newer_format_is_refused_by_name(tmp_path):
    Index(tmp_path, model=None).close()
    with closing(sqlite3.connect(tmp_path / "twinseek.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match=r"format 99.*upgrade"):
        Index(tmp_path)
