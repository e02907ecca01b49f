"""The plain answers of an evaluation: is the second channel worth it, and is reranking?"""

from ..retrieval.candidates import DENSE, SPARSE
from .differences import Difference
from .results import RERANKED, RERANKER_ALONE, Evaluation
from .wording import queries, shown

_NEGLIGIBLE = 0.01
_ENOUGH_QUERIES = 30  # with fewer, even ties on all of them leave room for a gain on one query in ten


def verdict(evaluation: Evaluation) -> list[str]:
    return [_channels(evaluation), _reranking(evaluation)]


def _channels(evaluation: Evaluation) -> str:
    if DENSE not in evaluation.measures:
        return "This index has no vectors, so there is no second channel to judge; copy it with a model to find out."
    single = max((SPARSE, DENSE), key=evaluation.mean)
    second = "keyword" if single == DENSE else "vector"
    change = evaluation.compare(evaluation.default, single)
    evidence = f"hybrid search is {change} {evaluation.title} against {single} alone, the better channel"
    if evaluation.labels.generated:
        return f"Generated queries cannot tell whether the {second} index is worth it. On them, {evidence}."
    if change.is_gain:
        return f"The {second} index is worth it: {evidence}."
    advice = f" Search in {single} mode, or run tune." * change.is_loss
    exceptions = _except(evaluation, evaluation.default, single)
    return f"The {second} index {_no_gain(evaluation, change)}: {evidence}.{exceptions}{advice}"


def _reranking(evaluation: Evaluation) -> str:
    if RERANKED not in evaluation.measures:
        return "Reranking was not tried."
    system = max((RERANKED, RERANKER_ALONE), key=evaluation.mean)
    change = evaluation.compare(system, evaluation.default)
    cost = max(evaluation.milliseconds[system] - evaluation.milliseconds[evaluation.default], 0)
    way = "with a rerank weight of 1 " * (system == RERANKER_ALONE)
    evidence = f"{way}it gives {change} {evaluation.title} for {cost:,.0f} ms more a query"
    if evaluation.labels.generated:
        return f"Generated queries cannot tell whether reranking is worth it. On them, {evidence}."
    if change.is_gain:
        return f"Reranking is worth it if you can spare the time: {evidence}."
    return f"Reranking {_no_gain(evaluation, change)}: {evidence}.{_except(evaluation, system, evaluation.default)}"


def _no_gain(evaluation: Evaluation, change: Difference) -> str:
    count = len(evaluation.labels.queries)
    if change.is_loss:
        return "does harm here"
    if change.high < _NEGLIGIBLE and count >= _ENOUGH_QUERIES:
        return "is not worth it here"
    return f"shows no clear gain on {queries(count)}, though more might show one"


def _except(evaluation: Evaluation, system: str, baseline: str) -> str:
    changes = {group: evaluation.compare(system, baseline, group=group) for group in evaluation.groups}
    gains = [f"{shown(group)} queries, {change}" for group, change in changes.items() if change.is_gain]
    return f" It does gain on {'; on '.join(gains[:3])}." if gains else ""
