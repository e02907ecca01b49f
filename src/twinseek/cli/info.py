import json

import click

from .options import index_argument, json_option, open_index
from .terminal import echo_json, one_line


@click.command("info")
@index_argument
@json_option
def command(location: str, as_json: bool) -> None:
    """Show an index's size and settings.

    \b
    Example:
      twinseek info kb
    """
    info = open_index(location).info()
    if as_json:
        echo_json(info)
        return
    for name, value in info.items():
        shown = json.dumps(value) if isinstance(value, dict | list) else "none" if value is None else str(value)
        click.echo(f"{name.replace('_', ' '):<14}{one_line(shown)}")
