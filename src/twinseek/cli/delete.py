from typing import Any

import click

from .options import index_argument, open_index, where_option
from .terminal import counted


@click.command("delete")
@index_argument
@click.argument("ids", nargs=-1)
@where_option
def command(location: str, ids: tuple[str, ...], where: Any) -> None:
    """Delete documents by id or by filter.

    \b
    Example:
      twinseek delete kb pci refunds
      twinseek delete kb --where '{"year": {"$lt": 2020}}'
    """
    if bool(ids) == (where is not None):
        raise click.UsageError("Give either ids or --where.")
    click.echo(f"Deleted {counted(open_index(location).delete(ids or None, where=where), 'document')}.")
