from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import IndexNotFound, TwinseekError
from .options import Json, creation_options, index_argument, json_option, open_index
from .settings import setting
from .terminal import echo_json, note, one_line, progress_bar

if TYPE_CHECKING:
    from ..index import Index
    from ..ingest.sync import SyncReport

_LISTED = 20  # files of each kind that are named without --verbose


def _metadata(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for item in given:
        key, equals, value = item.partition("=")
        if item.lstrip().startswith("{"):
            metadata |= Json().convert(item, parameter, context)
        elif key and equals:
            metadata[key] = value
        else:
            raise click.BadParameter(f"{item!r} is neither KEY=TEXT nor a JSON object.")
    return metadata


metadata_option = click.option(
    "--metadata",
    metavar="KEY=TEXT|JSON",
    multiple=True,
    callback=_metadata,
    help="""Metadata for every document: team=payments, or '{"year": 2026}'. May be repeated.""",
)


@click.command("sync")
@index_argument
@click.argument("folders", nargs=-1, required=True)
@click.option("--name", help="The name with which the folder's ids start.  [default: the folder's own]")
@setting("--include", metavar="GLOB", multiple=True, help="Mirror only what matches. May be repeated.")
@setting("--exclude", metavar="GLOB", multiple=True, help="Leave out what matches. May be repeated.")
@setting("--gitignore/--no-gitignore", default=True, help="Leave out what .gitignore names.  [default: on]")
@metadata_option
@click.option("-n", "--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@click.option("--watch", is_flag=True, help="Stay, and sync again after each change.")
@click.option("-v", "--verbose", is_flag=True, help="Name every file that changed or was skipped.")
@creation_options
@json_option
def command(location: str, folders: tuple[str, ...], watch: bool, verbose: bool, as_json: bool, **options: Any) -> None:
    """Mirror folders: add new files, update edited ones, and delete those that are gone.

    A file that cannot be read is named, keeps its earlier version, and makes the exit status 1.

    \b
    Example:
      twinseek sync kb docs/
      twinseek sync kb docs/ --exclude 'drafts/' --metadata team=payments --watch
    """
    from ..ingest.folders import existing_folder

    if options["name"] is not None and len(folders) > 1:
        raise click.UsageError("--name names one folder; sync each by itself.")
    roots = [existing_folder(folder) for folder in folders]
    index = _open(location, options)

    def sync(root: Path) -> "SyncReport":
        with progress_bar() as progress:
            return index.sync(root, progress=progress, **options)

    show = partial(_show, verbose=verbose, as_json=as_json)
    if watch:
        with suppress(KeyboardInterrupt):
            _watch(roots, index.store.folder, sync, show)
        return
    failed = False
    for report in map(sync, roots):
        show(report)
        failed |= bool(report.failed)
    click.get_current_context().exit(int(failed))


def _watch(
    roots: list[Path], index: Path | None, sync: Callable[[Path], "SyncReport"], show: Callable[..., None]
) -> None:
    """A round that changes nothing prints nothing. An error ends the watch only in the first round."""
    from ..ingest.watching import changes

    faults: dict[Path, object] = {}  # of each folder's last round, so that a lasting one is reported once
    for _ in changes(roots, index):
        for root in roots:
            try:
                report = sync(root)
            except TwinseekError as error:
                if root not in faults:
                    raise
                if faults[root] != str(error):
                    note(f"Error: {error}")
                faults[root] = str(error)
            else:
                if report.added or report.updated or report.deleted or faults.get(root) != report.failed:
                    show(report)
                faults[root] = report.failed


def _open(location: str, options: dict[str, Any]) -> "Index":
    """A dry run creates no index: if there is none, an empty one stands in."""
    try:
        return open_index(location, options, create=not options["dry_run"])
    except IndexNotFound:
        if not options["dry_run"]:
            raise
    from tempfile import TemporaryDirectory

    return open_index(click.get_current_context().with_resource(TemporaryDirectory()), {"model": "none"}, create=True)


def _show(report: "SyncReport", verbose: bool, as_json: bool) -> None:
    for path, cause in report.failed.items():
        note(f"{report.folder}/{path} failed: {cause}")
    for path, lack in report.incomplete.items():
        note(f"{report.folder}/{path} is incomplete: {lack}")
    if as_json:
        echo_json(asdict(report))
        return
    lines = [f"skipped {path} ({reason})" for path, reason in sorted(report.skipped.items()) if verbose]
    for verb, paths in (("added", report.added), ("updated", report.updated), ("deleted", report.deleted)):
        if verbose or report.dry_run or len(paths) <= _LISTED:
            lines += [f"{verb} {path}" for path in paths]
    click.echo("\n".join(map(one_line, [*lines, str(report)])))
