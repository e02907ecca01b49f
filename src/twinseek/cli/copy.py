from dataclasses import asdict
from typing import Any

import click

from .options import chosen_model, json_option, open_index
from .terminal import echo_json, note, one_line, progress_bar


# These are no settings: a model that a variable names for the source must not start hours of embedding.
@click.command("copy")
@click.argument("source")
@click.argument("target")
@click.option("--model", help="Embed again with this model: a hub name, a folder, or 'none' for keywords only.")
@click.option("--endpoint", metavar="URL", help="An OpenAI-compatible API that serves --model.")
@click.option("--key-env", metavar="VARIABLE", help="The environment variable that holds the key of --endpoint.")
@click.option("--language", metavar="CODE", help="The language of the copy.  [default: the source's]")
@click.option("--passage-size", type=int, metavar="TOKENS", help="With --model: the longest passage of the copy.")
@click.option("--update", is_flag=True, help="Make an existing index equal to the source, discarding its own changes.")
@json_option
def command(source: str, target: str, as_json: bool, **options: Any) -> None:
    """Copy an index to any store, with its vectors and settings, and verify it. Run it again to resume.

    \b
    Examples:
      twinseek copy kb "postgresql://app@localhost/shop#kb"
      twinseek copy kb kb-minilm --model sentence-transformers/all-MiniLM-L6-v2
    """
    options |= chosen_model(options.pop("model"), options.pop("endpoint"), options.pop("key_env"))
    with progress_bar() as progress:
        report = open_index(source).copy(target, progress=progress, **options)
    if report.behind:
        note("The source is still being written to. Stop its writers, then run this again with --update.")
    if report.tuning_dropped:
        note("The source's tuning was fitted to its own model, and is left out. Run tune on the copy.")
    if as_json:
        echo_json(asdict(report))
    else:
        click.echo(one_line(str(report)))
