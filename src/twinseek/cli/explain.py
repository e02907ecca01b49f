from typing import Any

import click

from .options import index_argument, json_option, open_for_search, search_options
from .settings import setting
from .terminal import echo_json, plain


@click.command("explain")
@index_argument
@click.argument("query")
@click.option("--id", help="A document that you expect: say where it ranks, or where it was lost.")
@setting("-k", "k", type=int, default=10, show_default=True, help="How many hits the search gives.")
@click.option("--offset", type=int, default=0, help="How many hits it passes over first.")
@search_options
@json_option
def command(location: str, query: str, as_json: bool, **options: Any) -> None:
    """Take each hit's score apart, and say why a document was missed.

    \b
    Example:
      twinseek explain kb "card tokenization" -k 3 --id docs/payments.md
    """
    explanation = open_for_search(location, options).explain(query, **options)
    if as_json:
        echo_json(explanation.to_dict())
    else:
        click.echo(plain(str(explanation)))
