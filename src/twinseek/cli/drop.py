import click

from .options import index_argument, open_index
from .terminal import counted, one_line


@click.command("drop")
@index_argument
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def command(location: str, yes: bool) -> None:
    """Remove an index's own files or tables.

    \b
    Example:
      twinseek drop kb --yes
    """
    index = open_index(location)
    if not yes:
        click.confirm(one_line(f"Remove {index.location} with its {counted(len(index), 'document')}?"), abort=True)
    index.drop()
    click.echo("Dropped.")
