"""Every verb through each interface that has it, in milliseconds, with MiniLM.

python -m benchmarks.interfaces CORPUS QUERIES SIZE LOCATION: the location must be free, and is dropped at the end.
A build is given the vectors, and `ask` refuses no question and has a chat endpoint that answers at once.
"""

import asyncio
import os
import subprocess
import sys
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import orjson
from mcp import Client, StdioServerParameters

from twinseek import Index, OpenAIChat

from .chat import instant_chat
from .server import served
from .sets import MINILM
from .speed.engines import Twinseek
from .speed.timing import seconds
from .speed.workload import Workload
from .tables import print_table

_CALLS, _COMMANDS, _LABELS = 30, 2, 50
_READS = ("search", "context", "ask", "explain")
_HANDBOOK = Path(__file__).parent.parent / "examples" / "handbook"
_TWINSEEK = [sys.executable, "-m", "twinseek.cli"]
_numbers = count()


def timed(calls, times):
    """Each call's median. With several, one more goes first to warm it. A call takes a number that no other gets."""
    return {
        verb: 1e3
        * median([seconds(lambda call=call: call(next(_numbers))) for _ in range(times + (times > 1))][-times:])
        for verb, call in calls.items()
    }


def small_verbs(read, get, add, delete, info, queries):
    """The same work for each interface, given how it does each verb."""
    added = []
    return {
        **{verb: lambda n, verb=verb: read(verb, queries[n % len(queries)]) for verb in _READS},
        "get": lambda n: get([str(n % 100)]),
        "add": lambda n: added.append(f"new{n}") or add([{"id": added[-1], "text": queries[n % len(queries)] * 5}]),
        "delete": lambda n: delete([added.pop()]),
        "info": lambda n: info(),
    }


def library(location, workload, labels, chat, scratch):
    index, llm = Index(location, model=MINILM), OpenAIChat("instant", base_url=chat)

    def read(verb, query):
        return index.ask(query, llm, min_similarity=0) if verb == "ask" else getattr(index, verb)(query)

    whole = {
        "sync": lambda n: index.sync(_HANDBOOK),
        "evaluate": lambda n: index.evaluate(labels, rerank=False),
        "tune": lambda n: index.tune(labels, rerank=False),
        "compact": lambda n: index.compact(),
        "check": lambda n: index.check(),
        "backup": lambda n: index.backup(scratch / "backup"),
        "copy": lambda n: index.copy(scratch / "copy"),
    }
    return (
        timed({"build": lambda n: index.add(Twinseek.documents(workload.batches()))}, 1)
        | timed(small_verbs(read, index.get, index.add, index.delete, index.info, workload.queries), _CALLS)
        | timed(whole, 1)
        | timed({"drop": lambda n: index.drop()}, 1)
    )


def command(location, verb, *arguments, **options):
    subprocess.run([*_TWINSEEK, verb, location, *arguments], check=True, capture_output=True, **options)


def command_line(location, workload, labels, llm, scratch):
    """It leaves the index that it builds."""
    run, records = partial(command, location), scratch / "records.jsonl"
    with records.open("wb") as file:
        for document in Twinseek.documents(workload.batches()):
            file.write(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE))
    small = small_verbs(
        lambda verb, query: run(verb, *[*llm, "--min-similarity=0"] * (verb == "ask"), "--", query),
        lambda ids: run("get", *ids),
        lambda documents: run("add", input=orjson.dumps(*documents)),
        lambda ids: run("delete", *ids),
        lambda: run("info"),
        workload.queries,
    )
    judged = ["--queries", labels, "--no-rerank"]
    whole = {"sync": [_HANDBOOK], "evaluate": judged, "tune": judged, "compact": [], "check": []}
    whole |= {verb: [scratch / f"{verb}-by-command"] for verb in ("backup", "copy")}
    return (
        timed({"build": lambda n: run("add", records, "--model", MINILM)}, 1)
        | timed(small, _COMMANDS)
        | timed({verb: lambda n, verb=verb: run(verb, *whole[verb]) for verb in whole}, 1)
    )


def http(location, queries, llm):
    with (
        served(location, ["--workers=1", *llm]) as (_, port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}") as client,
    ):

        def post(path, **fields):
            client.post(path, json=fields).raise_for_status()

        verbs = small_verbs(
            lambda verb, query: post(verb, query=query, **{"min_similarity": 0} if verb == "ask" else {}),
            lambda ids: post("documents/get", ids=ids),
            lambda documents: post("documents", documents=documents),
            lambda ids: post("documents/delete", ids=ids),
            lambda: client.get("info").raise_for_status(),
            queries,
        )
        return timed(verbs, _CALLS)


async def mcp(location, queries):
    server = StdioServerParameters(command=sys.executable, args=[*_TWINSEEK[1:], "mcp", location], env=dict(os.environ))
    async with Client(server) as client:
        loop = asyncio.get_running_loop()

        def call(verb, **fields):
            assert not asyncio.run_coroutine_threadsafe(client.call_tool(verb, fields), loop).result().is_error

        verbs = small_verbs(
            lambda verb, query: call(verb, query=query), lambda ids: call("get", ids=ids), None, None, None, queries
        )
        return await asyncio.to_thread(timed, {verb: verbs[verb] for verb in ("search", "context", "get")}, _CALLS)


if __name__ == "__main__":
    corpus, queries, size, location = sys.argv[1:]
    workload = Workload(corpus, queries, int(size))
    with Index(location, model=MINILM) as index:
        assert not len(index), "the location is not free"
    with TemporaryDirectory() as folder, instant_chat() as chat:
        scratch, llm = Path(folder), ["--llm=instant", f"--llm-endpoint={chat}"]
        labels = scratch / "labels.json"  # for timing: each query names any one passage
        labels.write_bytes(orjson.dumps({query: [str(n)] for n, query in enumerate(workload.queries[-_LABELS:])}))
        try:
            columns = {
                "command line": command_line(location, workload, labels, llm, scratch),
                "HTTP": http(location, workload.queries, llm),
                "MCP": asyncio.run(mcp(location, workload.queries)),
            }
        finally:
            dropping = timed({"drop": lambda n: command(location, "drop", "--yes")}, 1)
        columns["command line"] |= dropping
        columns = {"library": library(location, workload, labels, chat, scratch), **columns}
    rows = [
        {"verb": verb} | {name: each.get(verb, "") for name, each in columns.items()} for verb in columns["library"]
    ]
    print_table(f"{workload.size:,} passages at {index.location}", rows)
