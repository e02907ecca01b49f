"""Past each limit comes a refusal, and below it an answer, within a cap on memory and on processor time."""

import asyncio
import multiprocessing
import resource
from functools import reduce

import httpx
import psutil
import pytest

from tests.samples import ids
from twinseek import limits
from twinseek.errors import LimitExceeded
from twinseek.server import create_app


def nested(key, depth):
    return reduce(lambda inner, _: {key: inner}, range(depth), {"a": 1})


def adding(**fields):
    return lambda index: index.add([{"id": "new"} | {name: make() for name, make in fields.items()}])


PAST = {
    "id": adding(id=lambda: "é" * 513),
    "text": adding(text=lambda: "x" * (limits.DOCUMENT_CHARACTERS + 1)),
    "title": adding(title=lambda: "x" * (limits.TITLE_CHARACTERS + 1)),
    "metadata": adding(metadata=lambda: {"a": "x" * limits.METADATA_BYTES}),
    "metadata depth": adding(metadata=lambda: nested("a", 100_000)),
    "dimensions": adding(vector=lambda: [1.0] * (limits.DIMENSIONS + 1)),
    "query": lambda index: index.search("x " * limits.QUERY_CHARACTERS),
    "k": lambda index: index.search("x", k=10**12),
    "offset": lambda index: index.search("x", offset=limits.RESULTS),
    "depth": lambda index: index.search("x", depth=10**12),
    "filter depth": lambda index: index.search("x", where=nested("$not", 100_000)),
    "filter clauses": lambda index: index.search("x", where={"$or": [{"a": 1}] * 1_000_000}),
    "filter values": lambda index: index.search("x", where={"a": {"$in": range(10**12)}}),
    "filter bound": lambda index: index.search("x", where={"a": {"$prefix": "x" * 513}}),
}
HUGE = {
    "document": lambda: "many words in a row. " * 200_000,
    "token": lambda: "x" * 2_000_000,
    "identifier": lambda: "a1-" * 300_000,
    "unspaced run": lambda: "東京" * 200_000,
    "combining marks": lambda: "a" + "\u0301\u0316" * 200_000,
    "digits and commas": lambda: "1,000" * 200_000,
}


def capped(work):
    def child():
        memory = psutil.Process().memory_info().vms + 1_000_000_000
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        work()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0


@pytest.fixture
def index(new_index):
    index = new_index([{"id": "old", "text": "x words"}])
    index.search('"x words" wordds')  # loads the kernels before the cap
    return index


@pytest.mark.parametrize("call", PAST.values(), ids=PAST)
def test_past_a_limit(index, call):
    def refused():
        with pytest.raises(LimitExceeded, match=r"is past the limit of .*; "):
            call(index)

    capped(refused)
    assert len(index) == 1


@pytest.mark.parametrize("make", HUGE.values(), ids=HUGE)
def test_a_huge_text_is_added_and_searched_for(index, make):
    def works():
        index.add([{"id": "huge", "text": make() + " needle"}])
        assert ids(index.search("needle")) == ["huge"]
        assert "huge" in ids(index.search("needle " + make()[: limits.QUERY_CHARACTERS - 7]))

    capped(works)


def test_a_file_past_its_limit_is_refused_unread(index, tmp_path):
    (folder := tmp_path / "docs").mkdir()
    with (folder / "huge.txt").open("wb") as file:
        file.truncate(20 * limits.FILE_BYTES)

    def refused():
        assert "is past the limit of" in index.sync(folder).failed["huge.txt"]

    capped(refused)


def test_a_request_without_an_end_is_refused(index):
    app = create_app(index, writable=True)

    async def endless():
        while True:
            yield b" " * 1_000_000

    async def refused():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
            for path in ("/search", "/documents"):
                answer = await client.post(path, content=endless(), headers={"Content-Type": "application/json"})
                assert (answer.status_code, answer.json()["error"]) == (413, "ContentTooLarge")

    capped(lambda: asyncio.run(refused()))
