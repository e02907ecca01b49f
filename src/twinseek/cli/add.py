import sys
from contextlib import closing
from typing import Any

import click

from .options import creation_options, index_argument, json_option, open_index
from .sync import metadata_option
from .terminal import counted, echo_json, note, progress_bar


@click.command("add")
@index_argument
@click.argument("files", nargs=-1)
@click.option("--id", metavar="FIELD", help="The field that holds a record's id.  [default: id or _id]")
@click.option("--text", metavar="FIELDS", multiple=True, help="The fields to search, with commas.  [default: text]")
@click.option("--title", metavar="FIELD", help="The field that holds a record's title.  [default: title]")
@metadata_option
@creation_options
@json_option
def command(location: str, files: tuple[str, ...], metadata: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Add or replace records from JSON Lines, JSON, CSV, TSV or XLSX. Other fields become metadata.

    With no file, or with -, read standard input. Nothing is written unless every record is valid.

    \b
    Example:
      twinseek add kb corpus.jsonl
      twinseek add kb products.csv --id sku --text name,description
    """
    from ..ingest.adding import CheckedRecords
    from ..ingest.records import Fields, placed_records

    if not files and sys.stdin.isatty():
        raise click.UsageError("Name a file, or pipe records to standard input.")
    fields = Fields.of(options.pop("id"), ",".join(options.pop("text")), options.pop("title"))
    with closing(CheckedRecords()) as records, progress_bar() as progress:
        for file in files or "-":
            with closing(placed_records(file, fields, note, metadata)) as placed:
                records.take(placed, progress)
        written = records.write(open_index(location, options, create=True).writer, progress)
    if repeats := records.repeats:
        note(f"{counted(repeats, 'record')} had the id of a later one, which was kept.")
    if records.blanks:
        note(f"{counted(records.blanks, 'record')} had no text, title or vector, and will match no search.")
    added = written.documents - repeats
    if as_json:
        echo_json({"documents": added, "passages": written.passages, "embedded": written.embedded})
    else:
        embedded = f", {written.embedded:,} embedded" if written.embedded else ""
        click.echo(f"Added {counted(added, 'document')} ({counted(written.passages, 'passage')}{embedded}).")
