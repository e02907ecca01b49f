"""`twinseek serve`, with its worker processes."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import psutil
import pytest

from tests.server.calls import bearer, eventually, found, metrics, refusal

DOCUMENT = {"id": "a", "text": "confidential zebra", "metadata": {"tenant": "a"}}


@pytest.fixture
def location(new_index):
    return new_index([DOCUMENT]).location


@contextmanager
def serving(*arguments, **variables):
    command = [sys.executable, "-m", "twinseek.cli", "serve", "--port=0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | variables) as process:
        try:
            address = next(found for line in process.stderr if (found := re.search(r"http://\S+", line)))[0]
            with httpx.Client(base_url=address, trust_env=False) as client:
                client.timeout, client.headers["Connection"] = 60, "close"  # so that requests reach every worker
                yield process, client
        finally:
            process.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_workers_share_settings_writes_and_metrics(location, tmp_path):
    config = tmp_path / "twinseek.toml"
    config.write_text('depth = 7\n[serve]\nwritable = true\nport = 1\n[serve.scoped_keys]\nkey-b = {tenant = "b"}\n')
    options = ["--workers=2", "--log-level=debug", "--config", config, "--llm-endpoint=http://localhost/never-called"]
    with serving(location, *options, TWINSEEK_API_KEY="key-all") as (process, client):
        assert client.base_url.host == "127.0.0.1"
        refusal(client.get("/info"), 401)
        client.headers.update(bearer("key-all"))
        info = client.get("/info").json()
        assert (info["defaults"]["depth"], info["ask"]) == (7, True)
        client.post("/documents", json={"documents": [DOCUMENT | {"id": "b", "metadata": {"tenant": "b"}}]})
        assert [found(client, "zebra", bearer("key-b")) for _ in range(20)] == [["b"]] * 20
        assert metrics(client)["twinseek_results_total search"] == 20
        process.send_signal(signal.SIGINT)
        log = process.stderr.read()
        assert process.wait() == 0
    assert "write documents=1" in log and "search mode=hybrid" in log
    assert not re.search("zebra|key-|Traceback", log)


def test_a_dead_worker_is_replaced_and_none_outlives_the_server(location):
    with serving(location, "--workers=1", "--log-queries") as (process, client):

        def workers():
            return [child for child in psutil.Process(process.pid).children() if "spawn_main" in str(child.cmdline())]

        [first] = workers()
        assert found(client, "zebra") == ["a"]
        first.kill()
        eventually(lambda: has_ended(first))
        assert found(client, "zebra") == ["a"]
        [second] = workers()
        process.kill()
        eventually(lambda: has_ended(second))
        assert "twinseek.queries: 'zebra'" in process.stderr.read()


def test_a_fault_in_a_worker_is_one_line(location):
    command = [sys.executable, "-m", "twinseek.cli", "serve", location, "--port=0", "--workers=2", "--alpha=7"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "alpha" in done.stderr, done.stderr


def test_another_address_needs_a_key(cli, location, monkeypatch):
    served = []
    monkeypatch.setattr("twinseek.server.workers.serve", lambda *arguments, **_: served.append(arguments[1]))
    for host in ("0.0.0.0", "::", ""):
        assert "TWINSEEK_API_KEY" in cli("serve", location, "--host", host, status=2).output
    cli("serve", location, "--host", "0.0.0.0", env={"TWINSEEK_API_KEY": ""}, status=2)
    cli("serve", location, "--host", "0.0.0.0", env={"TWINSEEK_API_KEY": "key"})
    assert served == ["0.0.0.0"]


def test_a_missing_index_and_a_taken_port(cli, location, tmp_path):
    assert "no index" in cli("serve", tmp_path / "none", status=1).output
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("serve", location, "--port", taken.getsockname()[1], status=1).output
