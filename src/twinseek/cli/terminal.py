"""Output. Users' text reaches the terminal only through `plain`, so it cannot move the cursor or set colours."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from ..progress import Progress, silent

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PATIENCE = 0.5  # seconds of work before a bar appears


def plain(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def note(text: str) -> None:
    """A line for the reader that is no part of the result."""
    click.echo(one_line(text), err=True)


def announce_compiling() -> None:
    """On a terminal, say why the first search after an install takes long."""
    if not sys.stderr.isatty():
        return
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: Any) -> None:
            if not self.announced:
                note("Compiling kernels for this machine. This takes some seconds, once.")
            self.announced = True

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


def echo_json(value: Any) -> None:
    """One line of JSON, with every control character escaped."""
    import orjson

    text = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    click.echo(_CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text).encode())


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with rate and time left, on a terminal, once the work has proved to be long."""
    if not sys.stderr.isatty():
        yield silent
        return
    start = time.monotonic()
    tasks: dict[str, Any] = {}
    firsts: dict[str, tuple[float, int]] = {}
    bars: list[Any] = []

    def report(unit: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        since, first = firsts.setdefault(unit, (now, done))
        if now - start < _PATIENCE:
            return
        if not bars:
            bars.append(stack.enter_context(_bar()))
        if unit not in tasks:
            tasks[unit] = bars[0].add_task(unit, rate=0)
        bars[0].update(tasks[unit], completed=done, total=total, rate=(done - first) / max(now - since, 1e-3))

    with ExitStack() as stack:
        yield report


def _bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "{task.description}  {task.fields[rate]:,.0f}/s",
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
    )
