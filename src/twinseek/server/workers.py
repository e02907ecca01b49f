"""Serves an app from several processes on one port. Python runs one thread at a time, so each core needs its own."""

import gc
import multiprocessing
import os
import shutil
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from ..errors import TwinseekError
from .failures import log
from .metrics import SHARED_FOLDER
from .port import Port

_UVICORN: dict[str, Any] = {
    "ws": "none",
    "proxy_headers": False,
    "server_header": False,
    "timeout_keep_alive": 75,  # longer than clients and load balancers keep an idle connection, so they close it first
    "timeout_graceful_shutdown": 30,
}


def serve(
    make_app: Callable[[], ASGIApp], host: str, port: int, workers: int, ready: Callable[[int], None], **options: Any
) -> None:
    """Run until Ctrl-C or SIGTERM. `make_app` is pickled, `ready` gets the port, and the options are uvicorn's."""
    with (
        closing(Port(host, port, workers)) as bound,
        _metrics_folder(),
        _handling(signal.SIGINT, signal.default_int_handler),  # a shell's background job starts with it ignored
        _handling(signal.SIGTERM, signal.default_int_handler),
    ):
        config = uvicorn.Config(make_app, workers=workers, **_UVICORN | options)
        running: list[_Worker] = []
        try:
            running.extend(_Worker(config, listener) for listener in bound.sockets)
            for worker in running:
                worker.await_warm()
            bound.listen()
            for worker in running:  # a worker that starts to serve listens, and none may before all are warm
                worker.release()
            ready(bound.number)
            _replace_the_dead(running, config, bound.sockets)
        except KeyboardInterrupt:
            pass
        finally:
            bound.close()
            for worker in running:
                worker.process.terminate()
            for worker in running:
                worker.process.join()


class _Worker:
    """The parent's handle on one process."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        self._pipe, pipe = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("spawn").Process(target=_work, args=(config, listener, pipe))
        with pipe, _handling(signal.SIGINT, signal.SIG_IGN):  # inherited, so that Ctrl-C prints no traceback there
            self.process.start()

    def await_warm(self) -> None:
        try:
            fault = self._pipe.recv()
        except (EOFError, ConnectionError):
            fault = "a worker ended while it loaded; if no cause stands above, give it more memory or fewer --workers"
        if fault:
            raise TwinseekError(fault)

    def release(self) -> None:
        self._pipe.close()


def _replace_the_dead(running: list[_Worker], config: uvicorn.Config, listeners: list[socket.socket]) -> None:
    while True:
        sentinels = [worker.process.sentinel for worker in running]
        at = sentinels.index(wait(sentinels)[0])  # type: ignore[arg-type]
        running[at].process.join()
        log.error("a worker ended with status %s; starting another", running[at].process.exitcode)
        time.sleep(1)  # the next may fail as well
        running[at] = _Worker(config, listeners[at])
        try:
            running[at].await_warm()
        except TwinseekError as fault:
            log.error("%s", fault)
        running[at].release()


def _work(config: uvicorn.Config, listener: socket.socket, pipe: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    config.configure_logging()
    make_app: Any = config.app
    try:
        config.app = make_app()
    except TwinseekError as fault:
        return pipe.send(str(fault))
    gc.freeze()  # what has been imported stays, so no collection need pause a request to walk it
    pipe.send(None)
    with suppress(EOFError):
        pipe.recv()
    uvicorn.Server(config).run([listener])


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        shutil.rmtree(os.environ[SHARED_FOLDER], ignore_errors=True)
        signal.raise_signal(signal.SIGTERM)


@contextmanager
def _metrics_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="twinseek-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        try:
            yield
        finally:
            del os.environ[SHARED_FOLDER]


@contextmanager
def _handling(number: signal.Signals, handler: Any) -> Iterator[None]:
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)
