import shutil
import textwrap
from typing import TYPE_CHECKING, Any

import click

from .options import index_argument, json_option, open_for_search, search_options
from .settings import setting
from .terminal import echo_json, note, one_line

if TYPE_CHECKING:
    from ..retrieval.hits import Hit, Hits

_EXCERPT = 320


@click.command("search")
@index_argument
@click.argument("query")
@setting("-k", "k", type=int, default=10, show_default=True, help="How many hits to give.")
@click.option("--offset", type=int, default=0, help="How many hits to pass over first.")
@search_options
@click.option("--full", is_flag=True, help="Show whole passages, not excerpts.")
@json_option
def command(location: str, query: str, full: bool, as_json: bool, **options: Any) -> None:
    """Search by keywords and by meaning at once.

    \b
    Example:
      twinseek search kb "card tokenization" -k 5 --where '{"team": "payments"}'
      twinseek search kb -- --no-owner
    """
    hits = open_for_search(location, options).search(query, **options)
    for wrong, right in hits.corrections.items():
        note(f"Searched for {right}: {wrong} occurs nowhere.")
    if as_json:
        echo_json([hit.to_dict() for hit in hits])
        return
    if not hits:
        note("No hits.")
    for rank, hit in enumerate(hits, options["offset"] + 1):
        click.echo(_shown(rank, hit, hits, full))


def _shown(rank: int, hit: "Hit", hits: "Hits", full: bool) -> str:
    found = ", ".join(f"{name} #{hit.stages[name].rank}" for name in hit.channels)
    lines = [f"{rank:>2}. {click.style(one_line(str(hit.citation)), bold=True)}  "]
    lines[0] += click.style(f"{hit.score:.3f}  {found}", dim=True)
    title, text = "" if hit.title in hit.citation.headings else one_line(hit.title), one_line(hit.text)
    width = max(shutil.get_terminal_size().columns - 4, 20)
    for paragraph in filter(None, [title, text if full else _excerpt(text, hits.highlights(text))]):
        wrapped = textwrap.wrap(paragraph, width, break_on_hyphens=False)
        lines += ["    " + _marked(line, hits.highlights(line)) for line in wrapped]
    return "\n".join([*lines, ""])


def _excerpt(text: str, spans: list[tuple[int, int]]) -> str:
    """The stretch that holds the most distinct matches."""
    if len(text) <= _EXCERPT:
        return text

    def held(start: int) -> int:
        return len({text[a:b].lower() for a, b in spans if start <= a and b <= start + _EXCERPT})

    start = max([0, *(text.rfind(" ", 0, max(a - 40, 0)) + 1 for a, _ in spans[:200])], key=held)
    end = start + _EXCERPT
    end = len(text) if end >= len(text) else max(text.rfind(" ", start, end), end - 40)
    return ("… " if start else "") + text[start:end] + (" …" if end < len(text) else "")


def _marked(text: str, spans: list[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        text = text[:start] + click.style(text[start:end], fg="yellow", bold=True) + text[end:]
    return text
