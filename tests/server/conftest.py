"""Servers on free loopback ports."""

import socket
import threading
import time
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from tests.samples import WordEmbedder
from twinseek.server import create_app

DOCUMENTS = [
    {"id": "pci", "title": "Cards", "text": "card numbers are tokenized", "metadata": {"team": "payments"}},
    {"id": "refunds", "text": "refunds go back to the card", "metadata": {"team": "payments"}},
    {"id": "docs/merger", "text": "the takeover closes in spring", "metadata": {"team": "legal"}},
]


@pytest.fixture
def index(new_index):
    return new_index(DOCUMENTS, WordEmbedder())


@pytest.fixture
def run(new_index):  # named so that the servers stop before their indexes close
    """Runs an ASGI app in a thread, and gives a client for it."""
    with ExitStack() as stack:

        def run(app):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=5))
            thread = threading.Thread(target=server.run, args=[[listener.dup()]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            while thread.is_alive() and not server.started:
                time.sleep(0.005)
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            return stack.enter_context(httpx.Client(base_url=address, timeout=120, verify=False, trust_env=False))

        yield run


@pytest.fixture
def serve(run):
    return lambda index, **options: run(create_app(index, **options))


@pytest.fixture
def client(serve, index):
    return serve(index, writable=True)
