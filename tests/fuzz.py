"""What must hold for any input to twinseek's own parsers. Property tests call these checks, and so does atheris:

python -m tests.fuzz text -max_total_time=60
"""

import sys
import tempfile
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

KEYS = ["a", "a.b", "", "\0", "$and", "$or", "$not", "$eq", "$ne", "$gt", "$lte", "$in", "$nin", "$exists", "$prefix"]
LABEL_PIECES = [
    *("query", "relevant", "grade", "tags", "id", "query-id", "corpus-id", "score", "vector", "metadata", "generated"),
    *",;|\t\n\r \"'{}[]:#=-.01aé\0",
    *('"query":', '"relevant":', '"id":', '"tags":', "null", "true", "NaN", "1e999", "yes", "\\ud800", "sep=", "```\n"),
    *("query,relevant\n", "1\tkettle\n", "1 Q0 a 1\n", "<top>", "<num>", "<title>", 'number="', '{"query":"a",', "²"),
]
LABEL_SUFFIXES = ["csv", "tsv", "txt", "json", "jsonl"]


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


def check_labels(data, suffix):
    """As labels, as queries and as qrels: a file is refused with twinseek's own error, or gives judged queries."""
    from twinseek import TwinseekError
    from twinseek.evaluation.labels import HIGHEST_GRADE, read_labels

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"labels.{suffix}")).write_bytes(data)
        for sources in ([path], [path, {"1": {"a": 1}}], [{"1": "kettle"}, path]):
            with suppress(TwinseekError):
                queries = read_labels(*sources).queries
                assert len({query.id for query in queries}) == len(queries) > 0
                assert all(query.text.strip() and query.grades for query in queries)
                assert all(0 <= grade <= HIGHEST_GRADE for query in queries for grade in query.grades.values())


def _label_file(data):
    """The first byte picks the suffix. A byte from 128 stands for a piece that label files hold."""
    pieces = [LABEL_PIECES[byte % len(LABEL_PIECES)].encode() if byte >= 128 else bytes([byte]) for byte in data[1:]]
    return b"".join(pieces), LABEL_SUFFIXES[sum(data[:1]) % len(LABEL_SUFFIXES)]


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
        check_labels(b"query,relevant\nkettle,a\n", "csv")
    targets = {
        "text": lambda data: check_text(data.decode(errors="ignore")),
        "filter": lambda data: check_filter(_value(atheris.FuzzedDataProvider(data))),
        "labels": lambda data: check_labels(*_label_file(data)),
    }
    atheris.Setup([sys.argv[0], *sys.argv[2:]], targets[sys.argv[1]])
    atheris.Fuzz()
