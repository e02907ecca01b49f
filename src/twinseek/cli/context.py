from typing import TYPE_CHECKING, Any

import click

from .options import index_argument, json_option, open_for_search, search_options, together
from .settings import setting
from .terminal import echo_json, note, plain

if TYPE_CHECKING:
    from ..context.sources import Source


def _widening(value: int | str) -> int | str:
    text = str(value).strip().lower()
    if text != "section" and not text.isdecimal():
        raise ValueError(f"{value!r} is neither a number of passages nor 'section'.")
    return text if text == "section" else int(text)


context_options = together(
    setting("--max-tokens", type=int, default=1500, show_default=True, help="The budget for the sources' text."),
    click.option("-k", "k", type=int, help="Use at most this many hits.  [default: as many as fit]"),
    click.option("--offset", type=int, default=0, help="How many hits to pass over first."),
    setting("--diversity", type=float, default=0.0, help="From 0 to 1: how much to favour hits that differ."),
    setting("--widen", type=_widening, default=0, metavar="N|section", help="Add the passages around each hit."),
    setting("--deduplicate/--no-deduplicate", default=True, show_default=True, help="Drop near-duplicates."),
    setting("--min-similarity", type=float, help="The cosine below which a question is off topic; 0 refuses none."),
    search_options,
)


@click.command("context")
@index_argument
@click.argument("query")
@context_options
@json_option
def command(location: str, query: str, as_json: bool, **options: Any) -> None:
    """Print the best evidence that fits a budget, as numbered sources for a prompt.

    Their citations go to standard error, as does the reason if there are none.

    \b
    Example:
      twinseek context kb "how are card numbers protected?" --max-tokens 500
    """
    context = open_for_search(location, options).context(query, **options)
    if as_json:
        echo_json(context.to_dict())
    elif context:
        click.echo(plain(context.text))
        click.echo(err=True)
        for source in context.sources:
            note(listed(source))
    else:
        note(f"No context: {context.reason}.")


def listed(source: "Source") -> str:
    return f"[{source.number}] {source.citation}"
