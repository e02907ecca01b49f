import click

from .options import index_argument, open_index
from .terminal import counted, one_line


@click.command("check")
@index_argument
@click.option("--repair", is_flag=True, help="First rebuild everything that is derived from the documents.")
def command(location: str, repair: bool) -> None:
    """Verify an index.

    \b
    Example:
      twinseek check kb --repair
    """
    faults = open_index(location).check(repair=repair)
    for fault in faults:
        click.echo(one_line(fault))
    if faults:
        remedy = "restore a backup, or add the documents to a new index" if repair else "run check with --repair"
        raise click.ClickException(f"found {counted(len(faults), 'fault')}; {remedy}")
    click.echo("The index is sound.")
