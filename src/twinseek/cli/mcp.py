from typing import TYPE_CHECKING, Any

import click

from ..errors import TwinseekError
from .options import index_argument, open_for_search, search_options
from .settings import setting
from .terminal import note

if TYPE_CHECKING:
    from ..index import Index


@click.command("mcp")
@index_argument
@setting("--description", default="", help="What the index holds, so that an agent knows when to use it.")
@search_options
def command(location: str, description: str, **options: Any) -> None:
    """Serve read-only search, context and get to an agent, by MCP over standard input and output.

    No tool sees a document outside --where. The other options apply to every search.

    \b
    Example:
      twinseek mcp kb --description "The staff handbook" --where '{"team": "payments"}'
    """
    if options["vector"] is not None:
        raise click.UsageError("--vector stands for one query; for an index without a model, use --mode sparse.")
    index = open_for_search(location, options)
    from concurrent.futures import ThreadPoolExecutor

    from ..integrations.mcp import create_server

    server = create_server(index, description, **options)
    with ThreadPoolExecutor(1) as background:
        background.submit(_warm, index, options)
        server.run()


def _warm(index: "Index", options: dict[str, Any]) -> None:
    """Load the models while the client connects. A fault shows again in the first call, where the agent sees it."""
    try:
        index.search("warm", 1, **options)
    except TwinseekError as error:
        note(f"Searches will fail: {error}")
