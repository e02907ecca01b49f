"""python -m benchmarks.growth: time and memory for extreme input, at one size and at ten times that."""

import tracemalloc
from tempfile import TemporaryDirectory

from twinseek import Index

from .speed.timing import seconds
from .tables import print_table


def _text(text):
    return [{"id": "huge", "text": text}], None


JOBS = {
    "characters in one document": (
        2_000_000,
        lambda n: _text("".join(f"word{i % 999:03} of " for i in range(n // 11))),
    ),
    "characters in one token": (1_000_000, lambda n: _text("x" * n)),
    "ids in $in": (
        10_000,
        lambda n: (
            [{"id": str(i), "text": "word001", "metadata": {"id": str(i)}} for i in range(10_000)],
            {"id": {"$in": list(map(str, range(n)))}},
        ),
    ),
    "distinct metadata keys": (
        1000,
        lambda n: ([{"id": str(i), "text": "word001", "metadata": {f"key{i}": i}} for i in range(n)], {"key7": 7}),
    ),
}


def work(documents, where):
    with TemporaryDirectory() as folder, Index(folder, model=None) as index:
        index.add(documents)
        index.search("word001", where=where)


if __name__ == "__main__":
    rows = []
    for name, (size, make) in JOBS.items():
        work(*make(size))  # loads the kernels
        for n in (size, 10 * size):
            job = make(n)
            row = {"input": f"{n:,} {name}", "seconds": seconds(lambda job=job: work(*job))}
            tracemalloc.start()
            work(*job)
            rows.append(row | {"peak MB": tracemalloc.get_traced_memory()[1] / 1e6})
            tracemalloc.stop()
    print_table("Add, then search", rows)
