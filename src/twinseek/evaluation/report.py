"""An evaluation as one HTML page that needs no script and no other file."""

from ..retrieval.candidates import DENSE, SPARSE
from . import plots
from .outputs import Target, write_text
from .results import RERANKED, Evaluation
from .tables import groups_table, systems_table, worst_table


def write_report(evaluation: Evaluation, target: Target) -> None:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pairs = [(evaluation.default, SPARSE), (evaluation.default, DENSE), (RERANKED, evaluation.default)]
    page = templates.get_template("report.html").render(
        evaluation=evaluation,
        tables=[systems_table(evaluation), groups_table(evaluation)],
        worst=worst_table(evaluation, 20, 200),
        curves=[plots.curve_plot(evaluation, curve) for curve in evaluation.curves],
        differences=[
            plots.difference_plot(evaluation, *pair) for pair in pairs if len(evaluation.measures.keys() & pair) == 2
        ],
        area=plots,
    )
    write_text(target, [page])
