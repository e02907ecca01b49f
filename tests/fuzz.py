"""What must hold for any input to twinseek's own parsers. Property tests call these checks, and so does atheris:

python -m tests.fuzz text -max_total_time=60
"""

import sys
from contextlib import suppress
from itertools import pairwise

KEYS = ["a", "a.b", "", "\0", "$and", "$or", "$not", "$eq", "$ne", "$gt", "$lte", "$in", "$nin", "$exists", "$prefix"]


def check_text(text, language="en"):
    """As a document and as a query: a text has terms on both sides or on neither, and highlights lie within it."""
    from twinseek.analysis.analyzer import FLAG_BITS, analyzer_for
    from twinseek.analysis.highlights import highlights
    from twinseek.analysis.query import parse_query

    analyzer = analyzer_for(language)
    terms = {token >> FLAG_BITS for token in memoryview(analyzer.tokens(text)).cast("q")}
    query = parse_query(text, analyzer)
    assert bool(terms & query.slots.keys()) == bool(terms) == bool(query.terms)
    edges = [0, *(edge for span in highlights(text, query.slots, analyzer) for edge in span), len(text)]
    assert all(first <= second for first, second in pairwise(edges))


def check_filter(value):
    """As a filter and as metadata: a value is refused with twinseek's own error, or it works."""
    from twinseek import TwinseekError, filters, metadata
    from twinseek.stores.records import passes

    stored = metadata.encode({"a": [1, "2026-01-01", None, {"b": True}]})
    with suppress(TwinseekError):
        stored = metadata.encode({"a": value})
        assert metadata.decode(stored) == {"a": value}
    for where in (value, {"a": value}):
        with suppress(TwinseekError):
            assert passes(stored, filters.parse(where)) != passes(stored, filters.parse({"$not": where or {}}))


def _value(source, depth=0):
    """A nested value drawn from the fuzzer's bytes, with keys that are mostly operators."""
    size = source.ConsumeIntInRange(0, 3 if depth < 6 else 0)
    makers = [
        lambda: {source.PickValueInList(KEYS): _value(source, depth + 1) for _ in range(size)},
        lambda: [_value(source, depth + 1) for _ in range(size)],
        lambda: source.PickValueInList(["", "2026-01-01", "0001-01-01T00:00+"]) + source.ConsumeUnicode(4 * size),
        lambda: source.ConsumeInt(3 * size),
        lambda: source.PickValueInList([None, True, False]),
        source.ConsumeFloat,
    ]
    return source.PickValueInList(makers)()


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["twinseek"], exclude=["twinseek.analysis.occurrences"]):
        check_text("a")
        check_filter({})
    targets = {
        "text": lambda data: check_text(data.decode(errors="ignore")),
        "filter": lambda data: check_filter(_value(atheris.FuzzedDataProvider(data))),
    }
    atheris.Setup([sys.argv[0], *sys.argv[2:]], targets[sys.argv[1]])
    atheris.Fuzz()
