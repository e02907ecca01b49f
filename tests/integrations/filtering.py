"""Random metadata and filters, and what an index makes of them."""

from hypothesis import strategies as st

from twinseek import fields, filters

NAMES = ["a", "A", "ab", "b c", "é", "it's", 'say "%s"', ""]
NUMBERS = [-3, 0, 1, 1.0, 2, 2.5, 39.9]
TIMES = ["2023-12-31T23:30:00Z", "2024-01-01T00:00:00Z", "2024-01-01T01:00:00+02:00", "2024-06-01T12:00:00.250Z"]
RANGES = ["$gt", "$gte", "$lt", "$lte"]


def rows(random, count=40):
    """Each field has one type, and is missing now and then."""

    def pick(choices):
        return choices[random.integers(len(choices))]

    for _ in range(count):
        row = {
            "name": pick(NAMES),
            "price": pick(NUMBERS),
            "stock": int(random.integers(4)),
            "sale": bool(random.integers(2)),
            "seen": pick(TIMES),
            "tags": [pick(NAMES) for _ in range(random.integers(3))],
            "maker": {"name": pick(NAMES)},
            "parts": [{"size": pick(NUMBERS)} for _ in range(random.integers(3))],
        }
        yield {key: value for key, value in row.items() if random.random() < 0.8}


def matching(where, metadata):
    """The numbers, as ids, of the rows that an index would let through."""
    parsed = filters.parse(where)
    return {str(at) for at, row in enumerate(metadata) if filters.matches(parsed, fields.field_terms(row))}


def condition(names, operators, operands):
    return st.builds(lambda name, *test: {name: dict([test])}, *map(st.sampled_from, (names, operators, operands)))


def wheres(*extra):
    """Filters that every engine can apply, and the `extra` conditions."""
    typed = [
        (["name", "tags", "maker.name"], NAMES),
        (["price", "stock", "parts.size"], NUMBERS),
        (["sale"], [True, False]),
    ]
    leaves = [
        *(condition(names, ["$eq", "$ne", "$not"], values) for names, values in typed),
        *(condition(names, ["$in", "$nin"], [[], values[:1], values[1:4], values[-2:]]) for names, values in typed),
        condition(["price", "stock", "parts.size"], RANGES, NUMBERS),
        condition(["seen"], RANGES, [*TIMES, "2024-01-01"]),
        condition(["name", "tags", "maker.name"], ["$prefix"], NAMES),
        *extra,
    ]
    return st.recursive(
        st.one_of(*leaves, st.just({})),
        lambda inner: st.one_of(
            st.builds(lambda a, b: a | b, inner, inner),
            st.builds(lambda clause: {"$not": clause}, inner),
            st.builds(
                lambda key, clauses: {key: clauses}, st.sampled_from(["$and", "$or"]), st.lists(inner, max_size=3)
            ),
        ),
        max_leaves=4,
    )
