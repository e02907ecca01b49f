from typing import TYPE_CHECKING, Any

import click

from .ask import chosen_llm, llm_options
from .options import (
    index_argument,
    json_option,
    model_options,
    open_for_search,
    reranker_options,
    together,
    where_option,
)
from .settings import setting
from .terminal import echo_json, note, progress_bar

if TYPE_CHECKING:
    from ..index import Index

experiment_options = together(
    click.option("--queries", "--labels", "queries", metavar="FILE", help="Queries with their relevant ids or paths."),
    click.option("--qrels", metavar="FILE", help="The judgements, if they are apart from the queries (BEIR, TREC)."),
    click.option(
        "--generate",
        type=click.IntRange(min=1),
        is_flag=False,
        flag_value=50,
        metavar="[N]",
        help="With no labels: make N queries of each kind from the documents.",
    ),
    click.option("-k", "k", type=int, default=10, show_default=True, help="How many documents of a ranking count."),
    setting(
        "--metric",
        type=click.Choice(["ndcg", "recall", "mrr", "map", "precision"], case_sensitive=False),
        default="ndcg",
        help="The metric by which systems are compared.  [default: ndcg]",
    ),
    where_option,
    click.option("--rerank/--no-rerank", default=True, help="Try reranking too, which takes most of the time."),
    reranker_options,
    llm_options,
    model_options,
    json_option,
)


def open_for_experiment(location: str, options: dict[str, Any]) -> "Index":
    """Open an index, and turn what `experiment_options` gave into the arguments of `evaluate` or `tune`."""
    options["llm"] = chosen_llm(options)
    if not options["rerank"]:
        options.update(reranker=None, rerank_endpoint=None)
    return open_for_search(location, options)


def show(result: Any, as_json: bool) -> None:
    if as_json:
        echo_json(result.to_dict())
    else:
        click.echo(str(result))


@click.command("evaluate")
@index_argument
@experiment_options
@click.option("--report", metavar="FILE.html", help="Write a page with plots.")
@click.option("--runs", metavar="FOLDER", help="Write each system's TREC run.")
@click.option("--save-labels", metavar="FILE.jsonl", help="Write the judged queries, to edit or to use again.")
def command(location: str, as_json: bool, **options: Any) -> None:
    """Compare keywords, vectors, each fusion and reranking on judged queries.

    \b
    Example:
      twinseek evaluate kb --queries labels.csv --report report.html
      twinseek evaluate kb --queries queries.jsonl --qrels qrels/test.tsv
      twinseek evaluate kb --generate
    """
    index = open_for_experiment(location, options)
    with progress_bar() as progress:
        evaluation = index.evaluate(progress=progress, **options)
    show(evaluation, as_json)
    for target in filter(None, map(options.get, ("report", "runs", "save_labels"))):
        note(f"Wrote {target}.")
