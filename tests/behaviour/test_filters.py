"""Filters on every store agree with a plain reading of the dialect."""

import operator
import random
from datetime import date, datetime

import pytest

from tests.samples import ids

VALUES = [
    0,
    1,
    1.0,
    -1,
    2.5,
    2**53,
    2**53 + 1,
    -(2**63),
    True,
    False,
    None,
    "",
    "1",
    "a",
    "A",
    "ab",
    "é",
    "a\0",
    "x" * 600,
]
COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def kind(value):
    return float if type(value) is int else type(value)


def holds(where, metadata):
    [(key, operand)] = where.items()
    if key in ("$and", "$or"):
        return (all if key == "$and" else any)(holds(clause, metadata) for clause in operand)
    if key == "$not":
        return not holds(operand, metadata)
    [(test, operand)] = operand.items()
    members = metadata.get(key, [None])
    members = members if isinstance(members, list) else [members]
    if test == "$exists":
        return (key in metadata) == operand
    if test == "$prefix":
        return any(isinstance(member, str) and member.startswith(operand) for member in members)
    if test in COMPARISONS:
        return any(kind(member) is kind(operand) and COMPARISONS[test](member, operand) for member in members)
    wanted = operand if test in ("$in", "$nin") else [operand]
    return any(kind(m) is kind(w) and m == w for m in members for w in wanted) == (test in ("$eq", "$in"))


def random_filter(draw, depth=0):
    if depth < 2 and draw.random() < 0.4:
        clauses = [random_filter(draw, depth + 1) for _ in range(draw.randint(1, 3))]
        return draw.choice([{"$and": clauses}, {"$or": clauses}, {"$not": clauses[0]}])
    ordered = [value for value in VALUES[:-1] if kind(value) in (float, str)]
    condition = draw.choice(
        [
            {draw.choice(["$eq", "$ne"]): draw.choice(VALUES)},
            {draw.choice(["$in", "$nin"]): draw.sample(VALUES, draw.randint(0, 3))},
            {draw.choice(list(COMPARISONS)): draw.choice(ordered)},
            {"$exists": draw.random() < 0.5},
            {"$prefix": draw.choice(["", "a", "x" * 100])},
        ]
    )
    return {draw.choice("fg"): condition}


def test_random_filters(every_store, new_index):
    draw = random.Random(0)
    fields = {
        str(number): {
            key: draw.choice(VALUES) if draw.random() < 0.7 else draw.sample(VALUES, draw.randint(0, 2))
            for key in draw.sample("fg", draw.randint(0, 2))
        }
        for number in range(130)
    }
    index = new_index({"id": id, "text": "word", "metadata": own, "vector": [1, 0]} for id, own in fields.items())
    for turn in range(120):
        where, mode = random_filter(draw), ("sparse", "dense")[turn % 2]
        found = ids(index.search("word", k=200, where=where, vector=[1, 0], mode=mode))
        assert sorted(found) == sorted(id for id, own in fields.items() if holds(where, own)), where


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"at": {"$gte": "2024-03-01"}}, "bcd"),
        ({"at": {"$lt": date(2024, 3, 1)}}, "a"),
        ({"at": {"$gt": "2024-03-01T01:00:00+01:00", "$lte": datetime(2024, 3, 1, 12)}}, "c"),
        ({"who.name": "x"}, "d"),
    ],
)
def test_times_and_nested_fields(every_store, new_index, where, expected):
    times = {"a": "2024-03-01T00:30:00+01:00", "b": date(2024, 3, 1), "c": "2024-03-01T12:00:00Z"}
    documents = [{"id": id, "text": "word", "metadata": {"at": at}} for id, at in times.items()]
    documents.append({"id": "d", "text": "word", "metadata": {"at": datetime(2025, 1, 1), "who": [{"name": "x"}]}})
    assert "".join(ids(new_index(documents).search("word", where=where))) == expected


def test_many_values_and_many_keys(every_store, new_index):
    index = new_index([{"id": "a", "text": "word", "metadata": {f"key{number}": number for number in range(10_000)}}])
    assert ids(index.search("word", where={"key9999": {"$in": list(range(100_000))}})) == ["a"]
    assert ids(index.search("word", where={"key9999": {"$nin": list(range(100_000))}})) == []
