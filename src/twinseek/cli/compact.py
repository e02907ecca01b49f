import click

from .options import index_argument, open_index


@click.command("compact")
@index_argument
def command(location: str) -> None:
    """Merge recent writes, and erase deleted text.

    \b
    Example:
      twinseek compact kb
    """
    open_index(location).compact()
    click.echo("Compacted.")
