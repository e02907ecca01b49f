"""Once the models are cached, the library and the commands open no connection, and load no usage reporting."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.conftest import MINILM
from tests.context.chat import chat_server, reply
from tests.server.test_serve import serving
from twinseek import load_embedder, load_reranker
from twinseek.cli import VERBS

_WATCHED = """
import json, sys
seen = []
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "socket.sendmsg"):
        seen.append((event, repr(arguments)))
        raise OSError("no network in this test")
sys.addaudithook(watch)

import psutil
from twinseek import Index
from twinseek.cli import twinseek
for arguments in json.loads(sys.argv[1]):
    twinseek(arguments, standalone_mode=False)
with Index("kb") as index:
    assert index.ask("how are card numbers protected?", lambda *_: "By tokens [1].", rerank=True).text
assert seen == [] and psutil.Process().net_connections() == [], seen
assert not [name for name in sys.modules if name.startswith(("openvino_telemetry.", "posthog"))]
"""
_QUERY, _LABELS = "card numbers", ["--queries", "examples/labels.csv"]
COMMANDS = [
    ["sync", "kb", "examples/handbook", "--model", MINILM],
    ["add", "kb", "examples/products.csv", "--id", "sku", "--text", "name"],
    ["search", "kb", _QUERY, "--rerank"],
    ["context", "kb", _QUERY],
    ["explain", "kb", _QUERY],
    ["evaluate", "kb", *_LABELS, "--report", "report.html"],
    ["tune", "kb", *_LABELS],
    ["get", "kb", "00123"],
    ["delete", "kb", "00123"],
    *([verb, "kb"] for verb in ("info", "check", "compact")),
    ["backup", "kb", "backup"],
    ["copy", "kb", "copy"],
    ["drop", "copy", "--yes"],
    ["mcp", "kb"],
]


def test_nothing_is_sent(tmp_path):
    assert {verb for verb, *_ in COMMANDS} == set(VERBS) - {"ask", "serve"}  # these open what the user names
    load_embedder(MINILM).embed_queries(["cached"])
    load_reranker().score("cached", ["cached"])
    shutil.copytree(Path(__file__).parent.parent / "examples", tmp_path / "examples")
    switches = ("CI", "DO_NOT_TRACK", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY")
    environment = {name: value for name, value in os.environ.items() if name not in switches}
    command = [sys.executable, "-c", _WATCHED, json.dumps(COMMANDS)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


_NOTING = """
import os, sys
def note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo", "socket.gethostbyname"):
        with open(os.environ["NOTES"], "a") as notes:
            print([each for each in arguments if isinstance(each, str | tuple)], file=notes)
sys.addaudithook(note)
"""


def test_ask_and_serve_call_only_the_endpoint_that_is_named(new_index, tmp_path):
    """`sitecustomize` reaches the server's worker processes too."""
    (tmp_path / "sitecustomize.py").write_text(_NOTING)
    location, question = new_index([{"id": "a", "text": "Cards are tokenized."}], MINILM).location, "cards tokenized"
    watched = {"PYTHONPATH": str(tmp_path), "NOTES": str(tmp_path / "notes")}
    with chat_server(reply("So [1]."), reply("So [1].")) as chat:
        llm = ["--llm=tiny", f"--llm-endpoint={chat.url}"]
        command = [sys.executable, "-m", "twinseek.cli", "ask", location, question, *llm]
        subprocess.run(command, env=os.environ | watched, check=True, capture_output=True)
        with serving(location, "--workers=1", *llm, **watched) as (_, client):
            assert client.post("/ask", json={"question": question, "stream": False}).json()["cited"] == [1]
    notes = (tmp_path / "notes").read_text().splitlines()
    assert set(notes) == {"['127.0.0.1']", f"[('127.0.0.1', {chat.server_port})]"}
    assert len(notes) == 4  # a look-up and a connection for each question
