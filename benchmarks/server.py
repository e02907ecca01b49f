"""The server beside one library thread, text in: a lone client's latency, then 16 clients and a writer.

    python -m benchmarks.server CORPUS.jsonl QUERIES.jsonl [--size 100000] [--model NAME] [--seconds 60]

The clients are raw sockets in this process. They share the cores with the server, so they do as little as they can.
"""

import argparse
import asyncio
import re
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from itertools import count, cycle, islice
from time import perf_counter

import numpy as np
import orjson
import psutil
import uvloop

from twinseek import Index

from .sets import MINILM
from .speed.engines import Twinseek
from .speed.timing import latencies, seconds
from .speed.workload import Workload
from .tables import print_table

CLIENTS = 16
WRITTEN, WRITE_PAUSE = 5, 0.25  # documents in each write, and seconds between writes
_LENGTH = re.compile(rb"content-length: (\d+)")


def built(workload, model):
    """The passages keep MiniLM's vectors whichever model embeds the queries, which suits timing only."""
    folder = workload.folder(f"server-{model.rpartition('/')[2]}")
    with Index(folder, model=model) as index:
        if not len(index):
            index.add(Twinseek.documents(workload.batches()))
            index.compact()
    return folder


@contextmanager
def served(folder, options):
    command = [sys.executable, "-m", "twinseek.cli", "serve", folder, "--port=0", "--writable", "--log-level=warning"]
    with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as server:
        try:
            yield psutil.Process(server.pid), int(re.search(r":(\d+)/", server.stderr.readline())[1])
        finally:
            server.terminate()
            print(server.stderr.read(), end="")


def cpu_seconds(server):
    return sum(sum(worker.cpu_times()[:2]) for worker in server.children())


def request(path, **fields):
    body = orjson.dumps(fields)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return head.encode() + b"\r\n\r\n" + body


def lone(index, port, queries):
    with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as replies:

        def over_http(query):
            connection.sendall(request("/search", query=query))
            head = b"".join(iter(replies.readline, b"\r\n"))
            return orjson.loads(replies.read(int(_LENGTH.search(head)[1])))["hits"]

        return latencies({"library": index.search, "HTTP": over_http}, [[query] for query in queries])


async def load(port, queries, texts, duration, server):
    """Each search's seconds, the statuses of all requests, how many writes there were, and memory each second."""
    times, statuses, writes, memory, end = [], Counter(), [], [], perf_counter() + duration
    searches = cycle([request("/search", query=query) for query in queries])

    def changes():
        for turn in count():
            ids = [f"new-{turn % 50}-{number}" for number in range(WRITTEN)]
            yield request("/documents", documents=[{"id": id, "text": f"{next(texts)} {turn}"} for id in ids])

    async def client(requests, taken, pause=0):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (start := perf_counter()) < end:
            writer.write(next(requests))
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(_LENGTH.search(head)[1]))
            statuses[int(head[9:12])] += 1
            taken.append(perf_counter() - start)
            if pause:
                await asyncio.sleep(pause)
        writer.close()

    async def watch():
        processes = [server, *server.children()]
        while perf_counter() < end:
            memory.append(sum(process.memory_info().rss for process in processes) / 1e6)
            await asyncio.sleep(1)

    await asyncio.gather(
        *(client(searches, times) for _ in range(CLIENTS)), client(changes(), writes, WRITE_PAUSE), watch()
    )
    return times, statuses, len(writes), memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("queries")
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--model", default=MINILM)
    parser.add_argument("--seconds", type=int, default=60, help="0 only builds the index")
    arguments, options = parser.parse_known_args()  # the rest goes to `twinseek serve`
    workload = Workload(arguments.corpus, arguments.queries, arguments.size)
    queries, original = workload.queries, built(workload, arguments.model)  # more than the model's cache can hold
    if not arguments.seconds:
        return

    with tempfile.TemporaryDirectory() as scratch:
        with Index(original) as index:
            index.backup(folder := f"{scratch}/index")
        with served(folder, options) as (server, port), Index(folder) as index:

            def one_thread():
                return len(queries) / seconds(lambda: [index.search(query) and None for query in queries])

            alone = lone(index, port, queries[:1000])
            before, texts = one_thread(), cycle(islice(workload.texts(), 1000))
            used = -cpu_seconds(server)
            times, statuses, writes, memory = uvloop.run(load(port, queries, texts, arguments.seconds, server))
            used += cpu_seconds(server)
            after = one_thread()

    print_table("One query at a time", [{"": name} | row for name, row in alone.items()])
    rate, (median, p99) = len(times) / arguments.seconds, np.percentile(times, [50, 99]) * 1e3
    row = {"server /s": rate, "library /s, compacted": before, "ratio": rate / before}
    row |= {"library /s, after the writes": after, "ratio to that": rate / after}
    row |= {"median ms": median, "p99 ms": p99, "cores used": used / arguments.seconds}
    row |= {"writes": str(writes), "errors": str(statuses.total() - statuses[200])}
    print_table(f"{CLIENTS} clients and a writer, for {arguments.seconds} s", [row])
    moments = np.linspace(0, len(memory) - 1, 7).astype(int)
    print_table("Resident MB of all the server's processes", [{f"{at} s": memory[at] for at in moments}])


if __name__ == "__main__":
    main()
