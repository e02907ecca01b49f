"""`check` finds each kind of damage, and mends what is derived."""

import pytest

from tests.samples import WORDS, corpus
from twinseek.stores.postgres import graph


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ("DELETE FROM {postings} WHERE term = (SELECT min(term) FROM {postings})", "postings differ"),
        ("UPDATE {postings} SET block = set_byte(block, 0, 99) WHERE first = 1", "postings differ"),
        ("UPDATE {postings} SET block = substring(block FROM 2)", "postings differ"),
        ("UPDATE {postings} SET first = 0 WHERE first = 1", "postings differ"),
        ("UPDATE {passages} SET tokens = '' WHERE number = 3", "1 passages have other tokens"),
        ("DELETE FROM {fields} WHERE document = 3", "4 field terms differ"),
        ("INSERT INTO {fields} VALUES (999, 'x')", "belong to no document"),
        ("UPDATE {state} SET documents = 1", "59 documents are miscounted"),
        ("UPDATE {state} SET passages = 61", "1 passages are miscounted"),
        ("UPDATE {state} SET length = 1", "total length"),
    ],
)
def test_what_is_derived_is_rebuilt(new_index, sql, monkeypatch, damage, fault):
    monkeypatch.setattr(graph, "EXACT", 50)
    index = new_index(corpus(60))
    before = [(hit.id, hit.score) for hit in index.search(WORDS[0], vector=[1] * 16)]
    sql(index, damage)
    [found] = index.check()
    assert fault in found
    assert index.check(repair=True) == []
    assert [(hit.id, hit.score) for hit in index.search(WORDS[0], vector=[1] * 16)] == before


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ("DELETE FROM {passages} WHERE number = 3", "1 documents lack some of their passages"),
        ("DELETE FROM {documents} WHERE number = 3", "1 passages belong to no document"),
        ("UPDATE {passages} SET vector = NULL WHERE number = 3", "1 passages have a vector of the wrong size"),
    ],
)
def test_what_is_lost_is_reported_and_nothing_is_touched(new_index, sql, damage, fault):
    index = new_index(corpus(5))
    sql(index, damage)
    assert index.check() == index.check(repair=True) == [fault]
    index.drop()
