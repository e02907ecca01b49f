from typing import Any

import click

from .evaluate import experiment_options, open_for_experiment, show
from .options import index_argument
from .terminal import progress_bar


@click.command("tune")
@index_argument
@experiment_options
@click.option("--dry-run", is_flag=True, help="Report the gain, and store nothing.")
@click.option("--remember/--no-remember", default=True, help="Whether the index may keep the queries as precedents.")
@click.option("--adopt-generated", is_flag=True, help="Store a gain even though the queries are generated.")
@click.option("--reset", is_flag=True, help="Go back to the default ranking.")
def command(location: str, as_json: bool, **options: Any) -> None:
    """Fit the ranking to judged queries, and keep the result if its gain is real.

    \b
    Example:
      twinseek tune kb --queries labels.csv
      twinseek tune kb --reset
    """
    index = open_for_experiment(location, options)
    with progress_bar() as progress:
        tuning = index.tune(progress=progress, **options)
    show(tuning, as_json)
