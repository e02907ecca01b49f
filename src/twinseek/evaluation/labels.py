"""Judged queries, from one file of labels or from queries and qrels apart."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

from .. import limits
from ..documents import check_id, utf8
from ..errors import InvalidInput
from ..retrieval.options import check_query
from .sources import Layout, is_path, records

MOST_QUERIES = 100_000
HIGHEST_GRADE = 1_000

_TEXT = ("query", "question", "querytext", "queries", "questions", "searchquery", "text")
_DOCUMENT = (
    *("corpusid", "docid", "docids", "documentid", "documentids", "docno", "relevantid", "relevantids", "relevantdocs"),
    *("relevantdocuments", "relevantfiles", "document", "documents", "doc", "path", "paths", "file", "files"),
    *("relevant", "expected", "ids", "source", "sources"),
)
_GRADE = ("grade", "relevance", "score", "rel", "relevant", "label")
_ABOUT = {"tags": ("tags", "tag", "kind", "category"), "vector": ("vector",), "generated": ("generated",)}
LABELS = Layout(
    {"query": _TEXT, "relevant": _DOCUMENT, "grade": _GRADE[:-1], "id": ("queryid", "qid", "id"), **_ABOUT},
    {},
    "name the fields query and relevant, or give the judgements apart as qrels",
)
QUERIES = Layout(
    {
        "id": ("queryid", "qid", "id", "number", "topic"),
        "query": (*_TEXT, "title"),
        **_ABOUT,
        "metadata": ("metadata",),
    },
    {2: ("id", "query")},
    "give each query an id and a text",
)
QRELS = Layout(
    {"query-id": ("queryid", "qid", "topic", "query"), "relevant": (*_DOCUMENT, "id", "pid"), "grade": _GRADE},
    {2: ("query-id", "relevant"), 3: ("query-id", "relevant", "grade"), 4: ("query-id", "round", "relevant", "grade")},
    "give the columns query-id, corpus-id and score, or TREC's four",
)
_TRUTHS = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}
_NUMBER = re.compile(r"[-+]?\d{1,9}(?:\.\d+)?(?:e\+?\d\d?)?").fullmatch
_WITH_POINT = re.compile(r"(?<=\d)\.0\Z")  # as a data frame writes a whole number


@dataclass(slots=True)
class JudgedQuery:
    id: str
    text: str
    grades: dict[str, int] = field(default_factory=dict)  # by document; above 0 is relevant
    tags: tuple[str, ...] = ()
    vector: Any = field(default=None, repr=False)
    generated: bool = False

    @property
    def relevant(self) -> list[str]:
        return [id for id, grade in self.grades.items() if grade > 0]

    def to_dict(self) -> dict[str, Any]:
        """A line of a label file."""
        return {
            "id": self.id,
            "query": self.text,
            "relevant": self.grades,
            "tags": self.tags,
            "generated": self.generated,
        }


@dataclass(slots=True)
class Labels:
    queries: list[JudgedQuery]
    unjudged: int = 0  # queries that were left out for having no judgement
    unknown: list[str] = field(default_factory=list)  # ids of queries that have judgements and no text
    missing: list[str] = field(default_factory=list)  # judged documents that the index lacks

    @property
    def generated(self) -> bool:
        return any(query.generated for query in self.queries)


def read_labels(queries: Any, qrels: Any = None) -> Labels:
    """Each argument is a path or what such a file would hold. A folder in BEIR's layout stands for both."""
    if queries is None:
        queries, qrels = qrels, None
    if is_path(queries) and Path(queries).is_dir():
        qrels = Path(queries, "qrels", "test.tsv") if qrels is None else qrels
        queries = Path(queries, "queries.jsonl")
    labels = _from_one(queries) if qrels is None else _from_two(queries, qrels)
    judged = [query for query in labels.queries if query.grades]
    if not judged and labels.unknown:
        raise InvalidInput(
            f"the qrels name only queries such as {labels.unknown[0]!r:.60}, which the queries lack; use the same ids"
        )
    if not judged:
        raise InvalidInput("no query is judged; give each the id or path of a relevant document")
    return Labels(judged, len(labels.queries) - len(judged), labels.unknown)


def _from_one(source: Any) -> Labels:
    by_text: dict[str, JudgedQuery] = {}

    def take(record: dict[str, Any]) -> None:
        new = _query(record, "" if record.get("id") in (None, "") else _id(record["id"]))
        query = by_text.setdefault(new.text, new)
        query.grades |= _grades(record)
        query.tags = tuple(dict.fromkeys(query.tags + new.tags))
        query.generated |= new.generated
        _check_count(len(by_text))

    _each(source, LABELS, "the labels", take)
    queries = list(by_text.values())
    if len({query.id for query in queries} - {""}) < len(queries):
        for number, query in enumerate(queries, 1):
            query.id = f"q{number}"
    return Labels(queries)


def _from_two(queries: Any, qrels: Any) -> Labels:
    by_id: dict[str, JudgedQuery] = {}
    named: dict[str, None] = {}

    def take_query(record: dict[str, Any]) -> None:
        query = _query(record, _WITH_POINT.sub("", _id(record["id"])))
        if by_id.setdefault(query.id, query).text != query.text:
            raise InvalidInput(f"the id {query.id!r:.60} belongs to an earlier query too; give each its own")

    def take_judgement(record: dict[str, Any]) -> None:
        id, grades = _WITH_POINT.sub("", _id(record["query-id"])), _grades(record)
        if id in by_id:
            by_id[id].grades |= grades
        named[id] = None
        _check_count(len(named))

    _each(queries, QUERIES, "the queries", take_query)
    if not by_id:
        raise InvalidInput("the queries are empty; give each an id and a text")
    _each(qrels, QRELS, "the qrels", take_judgement)
    return Labels(list(by_id.values()), unknown=[id for id in named if id not in by_id])


def _check_count(count: int) -> None:
    limits.enforce(count, MOST_QUERIES, "or more judged queries", "use a sample of them")


def _each(source: Any, layout: Layout, name: str, take: Callable[[dict[str, Any]], None]) -> None:
    """Hand each record over. An error gets the name of the source and the place in it."""
    place = ""
    try:
        for at, record in records(source, layout):
            place = f"{at}: "
            take(record)
            place = ""
    except InvalidInput as error:
        raise type(error)(f"{source if is_path(source) else name}: {place}{error}") from None


def _query(record: dict[str, Any], id: str) -> JudgedQuery:
    text = str(record["query"]) if type(record["query"]) is int else record["query"]
    if text is None or (isinstance(text, str) and not text.strip()):
        raise InvalidInput("the query is empty; write it out in each row")
    check_query(text)
    metadata = record.get("metadata")
    tags = record.get("tags") or (metadata.get("tags") if isinstance(metadata, Mapping) else None) or ()
    tags = re.split("[,;|]", tags) if isinstance(tags, str) else tags if isinstance(tags, Iterable) else [tags]
    tags = tuple(dict.fromkeys(filter(None, (" ".join(_text(str(tag)).casefold().split()) for tag in tags))))
    generated = _grade(record.get("generated") or 0) > 0
    return JudgedQuery(id, _text(text).strip(), {}, tags, record.get("vector"), generated)


def _grades(record: dict[str, Any]) -> dict[str, int]:
    relevant = record["relevant"]
    if isinstance(relevant, Mapping):
        return {_id(id): _grade(grade) for id, grade in relevant.items()}
    if isinstance(relevant, str) and not relevant.strip():
        return {}
    if isinstance(relevant, str) or not isinstance(relevant, Iterable):
        # A cell may list many ids, so it is not held to the length of one.
        relevant = [] if relevant is None else [_text(relevant) if isinstance(relevant, str) else _id(relevant)]
    else:
        relevant = list(map(_id, relevant))
    return dict.fromkeys(relevant, _grade(record.get("grade", 1))) if relevant else {}


def _text(text: str) -> str:
    return utf8(text, "the text").decode()


def _id(value: Any) -> str:
    if isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0:
        value = str(int(value))  # type: ignore[call-overload]
    value = value.as_posix() if isinstance(value, Path) else value
    check_id(value)
    return value


def _grade(value: Any) -> int:
    text = str(value).strip().casefold().replace("−", "-").replace(",", ".")
    grade = float(text) if _NUMBER(text) else _TRUTHS.get(text)
    if grade is None or grade % 1 or grade > HIGHEST_GRADE:
        raise InvalidInput(f"{value!r:.60} is no grade; write a whole number up to {HIGHEST_GRADE:,}, or yes or no")
    return max(int(grade), 0)
