"""Serves an app from several processes on one socket. Python runs one thread at a time, so each core needs its own."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from ..errors import InvalidInput, TwinseekError
from .metrics import SHARED_FOLDER

_PATIENCE = 60  # seconds: a worker that gives no sign of life is replaced, and a request is cut off at shutdown
_KEEP_ALIVE = 75  # seconds: longer than clients and load balancers keep an idle connection, so they close it first


def serve(
    make_app: Callable[[], ASGIApp], host: str, port: int, workers: int, ready: Callable[[int], None], **options: Any
) -> None:
    """Run until a signal. `make_app` is pickled, `ready` gets the port, and the options are uvicorn's."""
    reports, reporting = multiprocessing.Pipe(duplex=False)
    gate, gate_holder = multiprocessing.Pipe(duplex=False)
    faults: list[str] = []

    def watch(port: int) -> None:
        for started, fault in enumerate(iter(reports.recv, False), 1):
            faults.extend(filter(None, [fault]))
            if started == workers and not faults:
                supervisor.serving = True
                gate_holder.close()
                ready(port)

    with _bound(host, port) as listener, tempfile.TemporaryDirectory(prefix="twinseek-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        config = uvicorn.Config(
            _Worker(make_app, reporting, gate),
            factory=True,
            workers=workers,
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=_PATIENCE,
            timeout_worker_healthcheck=_PATIENCE,
            **options,
        )
        supervisor = _Supervisor(config, [listener])
        threading.Thread(target=watch, args=[listener.getsockname()[1]], daemon=True).start()
        supervisor.run()
    if any(process.exitcode == STARTUP_FAILURE for process in supervisor.processes):
        raise TwinseekError(faults[-1] if faults else "the server could not start; the cause is in the lines above")


class _Supervisor(Multiprocess):
    serving = False

    def terminate_all(self) -> None:
        """Workers that are still loading have nothing to finish, and would not notice a gentle signal."""
        for process in self.processes:
            (process.terminate if self.serving else process.kill)()


@dataclass
class _Worker:
    make_app: Callable[[], ASGIApp]
    reporting: Connection  # takes a fault's message, or "" once the app is warm
    gate: Connection  # ends when all workers are warm; else the first would take every lasting connection

    def __call__(self) -> ASGIApp:
        threading.Thread(target=_end_with_parent, daemon=True).start()
        try:
            app = self.make_app()
        except TwinseekError as fault:
            self.reporting.send(str(fault))
            sys.exit(STARTUP_FAILURE)
        except Exception:  # the supervisor would start it again, without end
            sys.excepthook(*sys.exc_info())
            sys.exit(STARTUP_FAILURE)
        gc.freeze()  # what has been imported stays, so no collection need pause a request to walk it
        self.reporting.send("")
        self.gate.poll(None)
        return app


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def _bound(host: str, port: int) -> socket.socket:
    """Bound but not listening, so that connections are refused until the workers are warm."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # on Windows it would let another program take the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except (OSError, TypeError) as error:
        listener.close()
        cause = getattr(error, "strerror", error)
        raise InvalidInput(f"cannot listen on port {port} of {host}: {cause}; give another --port or --host") from None
    return listener
