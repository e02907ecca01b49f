"""What an index leaves on disk."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.samples import corpus, ids
from twinseek import Index, TwinseekError


def files(index):
    return [path for path in Path(index.location).rglob("*") if path.is_file()]


def test_rewriting_one_document_leaves_the_size_bounded(new_index):
    index = new_index(corpus(300))
    sizes = []
    for version in range(10_000):
        index.add([{"id": "d1", "text": f"version {version} " * 50, "vector": [1.0] * 16}])
        if version % 2000 == 1999:
            sizes.append(sum(path.stat().st_size for path in files(index)))
    assert sizes[-1] <= 1.05 * sizes[0] < 20_000_000
    assert ids(index.search("9999", mode="sparse")) == ["d1"]


@pytest.mark.parametrize("others", [0, 500])
def test_after_compact_deleted_text_is_in_no_file(new_index, others):
    secret = {"id": "hushid", "title": "hushtitle", "text": "hushtext " * 3000, "metadata": {"hushkey": "hushvalue"}}
    index = new_index([secret, secret | {"id": "replaced"}, *corpus(others, dimensions=0)])
    assert index.search("hushtext")
    index.delete(["hushid"])
    index.add([{"id": "replaced", "text": "public"}])
    index.compact()
    assert [path.name for path in files(index) if b"hush" in path.read_bytes()] == []


def test_a_backup_during_writes_holds_whole_batches(new_index, tmp_path):
    index = new_index()
    with ThreadPoolExecutor(1) as pool:
        writes = [pool.submit(index.add, corpus(70, prefix=f"b{batch}-")) for batch in range(40)]
        for number, write in enumerate(writes[::5]):
            write.result()
            index.backup(tmp_path / f"backup{number}")
            with Index(tmp_path / f"backup{number}") as copy:
                assert len(copy) % 70 == 0 and len(copy) >= 70 * (5 * number + 1)
                assert copy.check() == []


def test_many_small_writes_leave_few_segments(new_index):
    index = new_index()
    for batch in range(60):
        index.add(corpus(100, prefix=f"b{batch}-"))
    assert sum(path.suffix == ".segment" for path in files(index)) <= 4


def test_a_folder_of_other_files_is_not_made_an_index(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(TwinseekError, match=r"not an index.*notes\.txt"):
        Index(tmp_path, model=None)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
