import click

from .options import index_argument, open_index
from .terminal import one_line


@click.command("backup")
@index_argument
@click.argument("folder")
def command(location: str, folder: str) -> None:
    """Copy an index, as it is now, into a new folder. Writers go on meanwhile.

    \b
    Example:
      twinseek backup kb kb-monday
    """
    open_index(location).backup(folder)
    click.echo(one_line(f"Backed up to {folder}."))
