import click

from .options import index_argument, open_index
from .terminal import echo_json, one_line


@click.command("get")
@index_argument
@click.argument("ids", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON array.")
def command(location: str, ids: tuple[str, ...], as_json: bool) -> None:
    """Print documents as JSON Lines, the form that `add` reads.

    \b
    Example:
      twinseek get kb pci refunds
    """
    documents = [document.to_dict() for document in open_index(location).get(ids)]
    for value in [documents] if as_json else documents:
        echo_json(value)
    if missing := set(ids) - {document["id"] for document in documents}:
        raise click.ClickException(one_line(f"no document has the id {', '.join(map(repr, sorted(missing)))}"))
