"""The command line. Each verb is a module with a `command`, and imports the engine only when it runs."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from ..errors import TwinseekError
from .settings import config_option
from .terminal import one_line

VERBS = (
    *("add", "sync", "search", "context", "ask", "explain", "get", "delete", "evaluate", "tune", "serve", "mcp"),
    *("info", "check", "compact", "backup", "copy", "drop"),
)


class _Verbs(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in VERBS:
            return None
        command = import_module(f".{name}", __name__).command
        if not any(parameter.name == "config" for parameter in command.params):
            config_option(command)
        return command

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except click.UsageError as error:
            path = (error.ctx or context).command_path
            failure = click.ClickException(one_line(f"{error.format_message()} See `{path} --help`."))
            failure.exit_code = error.exit_code  # type: ignore[misc]
            raise failure from None
        except TwinseekError as error:
            raise click.ClickException(one_line(str(error))) from None


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="twinseek", prog_name="twinseek")
def twinseek() -> None:
    """Hybrid search over your documents. INDEX is a folder, or a postgresql:// or opensearch:// URL.

    \b
    Example:
      twinseek sync kb docs/
      twinseek search kb "how are card numbers protected?"
    """


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads take long to start, and nothing here needs them
    gc.set_threshold(200_000)  # imports make many objects and no garbage; collecting took a third of a search
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    twinseek(prog_name="twinseek")
