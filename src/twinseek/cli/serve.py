from functools import partial
from typing import TYPE_CHECKING, Any

import click

from .ask import chosen_llm, llm_options
from .options import Json, index_argument, open_for_search, ranking_options
from .settings import setting
from .terminal import note

if TYPE_CHECKING:
    from fastapi import FastAPI

_MOST_WORKERS = 4  # by default: each takes memory


@click.command("serve")
@index_argument
@setting("--host", default="127.0.0.1", show_default=True, help="The address to listen on. Any other needs a key.")
@setting("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free port.")
@setting("--writable/--read-only", help="Let requests add and delete documents.  [default: read-only]")
@setting("--api-key", metavar="KEY", help="Require this key. Give it as TWINSEEK_API_KEY: others can see a flag.")
@setting("--scoped-keys", type=Json(), help="""Further keys, each bound to a filter: '{"KEY": {"tenant": "a"}}'.""")
@setting("--allow-host", multiple=True, metavar="NAME", help="Also answer under this name, as behind a proxy.")
@setting("--workers", type=click.IntRange(1), help=f"Processes.  [default: one for each core, up to {_MOST_WORKERS}]")
@setting("--queue", type=click.IntRange(0), help="How many requests of a kind may wait in a worker.  [default: 128]")
@setting("--max-body", type=click.IntRange(1), metavar="BYTES", help="The largest write.  [default: 16000000]")
@setting(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    help="At info each write is logged, and at debug each search and request.  [default: info]",
)
@setting("--log-queries/--no-log-queries", help="Log the text of queries.")
@ranking_options
@llm_options
def command(
    location: str, host: str, port: int, workers: int | None, log_level: str, log_queries: bool, **options: Any
) -> None:
    """Serve an index over HTTP, with a search page at / and the API's reference at /docs.

    The ranking options are the defaults of each request.

    \b
    Example:
      twinseek serve kb --port 8000
      TWINSEEK_API_KEY=$(openssl rand -hex 24) twinseek serve kb --host 0.0.0.0 --writable
    """
    from ..server.hosts import ANY, is_loopback
    from ..server.workers import serve
    from ..threads import cores

    if not is_loopback(host):
        if not (options["api_key"] or options["scoped_keys"]):
            raise click.UsageError(f"--host {host!r} opens the index to other machines; set TWINSEEK_API_KEY first.")
        options["allow_host"] = options["allow_host"] or [ANY]
    chosen_llm(dict(options))
    open_for_search(location, dict(options)).close()  # so that a slip shows at once, and once

    def ready(port: int) -> None:
        name = f"[{host}]" if ":" in host else host
        note(f"Serving {'' if options['writable'] else 'read-only '}at http://{name}:{port}/ until Ctrl-C.")

    workers = workers or min(cores(), _MOST_WORKERS)
    logs = {"log_config": _logging(log_level.upper(), log_queries), "access_log": log_level == "debug"}
    serve(partial(_app, location, options), host, port, workers, ready, **logs)


def _app(location: str, options: dict[str, Any]) -> "FastAPI":
    """Runs in each worker."""
    from ..server import create_app

    own = {name: options.pop(name) for name in ("writable", "api_key", "scoped_keys", "queue", "max_body")}
    own |= {"allowed_hosts": options.pop("allow_host"), "llm": chosen_llm(options), "own_loop": True}
    with click.Context(command).scope(cleanup=False):
        index = open_for_search(location, options)
    app = create_app(index, defaults=options, **{name: value for name, value in own.items() if value is not None})
    app.router.on_shutdown.append(index.close)
    return app


def _logging(level: str, queries: bool) -> dict[str, Any]:
    from ..telemetry import QUERY_LOGGER

    levels = {"twinseek": level, "uvicorn.access": "INFO", QUERY_LOGGER: "INFO" if queries else "NOTSET"}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        "root": {"level": "WARNING", "handlers": ["stderr"]},
        "loggers": {name: {"level": level} for name, level in levels.items()},
    }
