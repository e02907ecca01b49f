"""The paths that only a large index takes, with the thresholds lowered. The embedded store is the referee."""

import random
from contextlib import closing

import numpy as np
import psycopg
import pytest

from tests.behaviour.test_filters import holds, random_filter
from tests.samples import WORDS, WordEmbedder, corpus, ids
from twinseek import Document, Index
from twinseek.ingest import adding, copying, pipeline
from twinseek.stores.postgres import graph, postings, snapshot
from twinseek.stores.postgres.database import Session
from twinseek.stores.postgres.store import PostgresStore
from twinseek.stores.protocol import Change

VECTOR = np.random.default_rng(1).normal(size=16)


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(graph, "EXACT", 50)
    monkeypatch.setattr(graph, "few", lambda passages: 3)
    monkeypatch.setattr(snapshot, "_FETCHED_AHEAD", 100)


def has_graph(index, sql):
    return sql(index, "SELECT to_regclass('{graph}') IS NOT NULL") == [(True,)]


def nearest(documents, vector, k):
    cosines = [document["vector"] @ vector / np.linalg.norm(document["vector"]) for document in documents]
    return [documents[at]["id"] for at in np.argsort(cosines)[::-1][:k]]


def test_the_graph_comes_with_size_and_fills_any_k_under_any_filter(new_index, sql):
    documents = corpus(2500)
    index = new_index(documents[:50])
    assert not has_graph(index, sql)
    index.add(documents[50:])
    assert has_graph(index, sql)
    for below in (2500, 1200, 100, 12, 2):
        for k in (10, 1500):
            found = ids(index.search("", k, depth=k, vector=VECTOR, where={"number": {"$lt": below}}))
            expected = nearest(documents[:below], VECTOR, k)
            assert len(set(found)) == len(expected)
            assert len(set(found) & set(expected)) >= 0.98 * len(expected)
    index.delete(nearest(documents, VECTOR, 2000))
    assert len(index.search("", 450, vector=VECTOR)) == 450


def test_ties_go_by_id_in_the_graph_too(new_index):
    twins = [{"id": f"t{number * 7919 % 900:03}", "vector": VECTOR} for number in range(900)]
    assert ids(new_index(corpus(1500) + twins).search("", 3, vector=VECTOR)) == ["t000", "t001", "t002"]


@pytest.mark.parametrize(("dimensions", "indexed"), [(1, True), (3072, True), (4096, True), (16_000, False)])
def test_vectors_of_any_size(new_index, sql, dimensions, indexed):
    documents = corpus(60, dimensions=dimensions)
    index, vector = new_index(documents), documents[7]["vector"]
    assert has_graph(index, sql) == indexed
    hits = index.search("", 5, depth=5, vector=vector, mode="dense")
    assert hits[0].score == pytest.approx(1, abs=1e-3)
    assert dimensions == 1 or ids(hits) == nearest(documents, vector, 5)


def test_the_graph_is_built_without_workers_where_shared_memory_is_short(new_index, sql, monkeypatch):
    def short_of_memory(session, statements):
        rows = script(session, statements)
        if statements.startswith("SAVEPOINT"):
            raise psycopg.errors.DiskFull("could not resize shared memory segment")
        return rows

    script = Session.script
    monkeypatch.setattr(Session, "script", short_of_memory)
    assert has_graph(new_index(corpus(60)), sql)


def test_a_larger_graph_is_searched_more_broadly(new_index):
    with new_index().store.snapshot() as reader:
        for passages, breadth in [(20_000, "250"), (1_000_000, "538"), (10**8, "1000")]:
            graph.widen_search(reader._session, passages)
            assert reader._session.run("SHOW hnsw.ef_search") == [(breadth,)]


def test_a_copy_builds_its_graph_once_at_the_end(tmp_path, location, sql):
    def watch(unit, done, total):
        with Index(location) as half:
            seen.append((len(half), has_graph(half, sql)))

    seen = []
    with Index(tmp_path / "kb", model=None) as source:
        source.add(corpus(100))
        source.copy(location, progress=watch)
    watch("", 0, 0)
    assert seen[-2:] == [(100, False), (100, True)]


def test_keywords_agree_with_the_embedded_store_through_many_edits(new_index, tmp_path, monkeypatch, sql):
    monkeypatch.setattr(postings, "BLOCK", 8)
    monkeypatch.setattr(postings, "_OPEN_BELOW", 4)
    monkeypatch.setattr(postings, "_PENDING_BYTES", 5000)
    draw, index = random.Random(0), new_index()
    with Index(tmp_path / "referee", model=None) as referee:
        for step in range(25):
            added = [d | {"id": f"d{draw.randrange(500)}"} for d in corpus(draw.choice([1, 5, 200]), step, 0)]
            doomed = [f"d{draw.randrange(500)}" for _ in range(draw.choice([1, 40]))]
            query = draw.choice(["{} {}", '"{} {}"']).format(*draw.sample(WORDS[:12], 2))
            where = draw.choice([None, {"group": "g3"}, {"number": {"$gt": 190}}])
            for each in (index, referee):
                each.add(added)
                each.delete(doomed)
            hits, expected = (each.search(query, 20, depth=3, where=where) for each in (index, referee))
            assert sorted(ids(hits)) == sorted(ids(expected)) or query.startswith('"')
            hits, expected = (each.search(query, 500, depth=500, where=where) for each in (index, referee))
            assert {h.id: h.score for h in hits} == pytest.approx({h.id: h.score for h in expected})
            assert index.check() == []
    index.compact()
    assert sql(index, "SELECT term FROM {postings} GROUP BY term HAVING 8 * count(*) >= sum(size) + 8") == []


def test_one_commit_may_add_and_replace_the_same_document(new_index):
    index, other = new_index([{"id": "a", "text": "old"}]), new_index([{"id": "a", "text": "new kettle"}])
    with other.store.snapshot() as source:
        index.store.write(Change(batches=[*source.scan(), *source.scan()]))
    assert (len(index), ids(index.search("kettle")), index.search("old")) == (1, ["a"], [])


def test_large_and_deep_filters(new_index):
    draw = random.Random(1)
    fields = {
        str(n): {key: draw.sample([0, 1, 2.5, "a", "ab", None], 2) for key in draw.sample("fg", 1)} for n in range(80)
    }
    index = new_index({"id": id, "text": "word", "metadata": own, "vector": [1, 0]} for id, own in fields.items())
    deep = {"f": {"$eq": 1}}
    for level in range(15):
        deep = {"$not": {("$and", "$or")[level % 2]: [deep, {"g": {"$eq": level % 3}}]}}
    wide = [{joint: [{"f": {test: n}} for n in range(1, 990)]} for joint in ("$and", "$or") for test in ("$lt", "$ne")]
    mixed = [{"$or": [{"$and": [random_filter(draw) for _ in range(n % 5)]} for _ in range(n % 4)]} for n in range(60)]
    ranges = [
        {"$and": [{"f": {"$gte": low}}, {"f": {"$lt": high}}]} for low, high in [(1, 2), (2, 1), ("a", "ab"), (1, "b")]
    ]
    for where in [deep, *wide, *mixed, *ranges]:
        expected = sorted(id for id, own in fields.items() if holds(where, own))
        assert ids(index.search("word", 80, vector=[1, 0], where=where)) == expected, where


@pytest.mark.parametrize(
    "phrase", ["the XR-5512b fetchLedgerRow, v2.1 of", "東京都の天気", "Café É", " ".join(WORDS[:20])]
)
def test_a_phrase_is_found_whatever_stands_beside_its_words(new_index, phrase):
    apart = " x ".join(reversed(phrase.split() if " " in phrase else phrase))
    documents = [{"id": "text", "text": f"see ({phrase})."}, {"id": "title", "title": phrase}]
    index = new_index([*documents, {"id": "apart", "text": apart}])
    assert sorted(ids(index.search(f'"{phrase}"'))) == ["text", "title"]


def test_a_narrow_filter_follows_each_write(new_index):
    index = new_index(corpus(5))
    for count in range(1, 6):
        index.add([{"id": f"new{count}", "vector": VECTOR, "metadata": {"new": True}}])
        assert len(index.search("", vector=VECTOR, where={"new": True})) == count


def test_huge_terms_counts_and_queries(new_index):
    words = [f"w{number}x" for number in range(12_000)]
    texts = {"long word": "x" * 100_000, "many words": " ".join(words), "one word often": "fuse " * 70_000}
    index = new_index({"id": id, "text": text, "vector": [1, 0]} for id, text in texts.items())
    for id, text in texts.items():
        assert ids(index.search(text[:100_000], mode="sparse")) == [id]
    with index.store.snapshot() as reader:
        assert not reader.statistics(np.arange(1, 50_000)).frequencies.any()


def test_a_search_reads_no_table_whole_and_takes_five_round_trips(new_index, monkeypatch):
    def explained(session, statement, *parameters):
        plans.append("\n".join(line for (line,) in run(session, "EXPLAIN " + statement, *parameters)))
        return run(session, statement, *parameters)

    monkeypatch.setattr(snapshot, "_FETCHED_AHEAD", 100_000)
    documents = [d | {"text": f"{d['text']} u{d['id']}"} for d in corpus(8000, dimensions=4)]
    index, plans, run = new_index(documents), [], Session.run
    index.search(WORDS[0], vector=np.ones(4))
    monkeypatch.setattr(Session, "run", explained)
    assert len(index.search(f"{WORDS[40]} {WORDS[50]}", vector=np.ones(4))) == 10
    assert len(plans) == 3  # beside the start and the end of the transaction
    assert "Seq Scan" not in "".join(plans)
    assert "_graph" in plans[1]


@pytest.mark.parametrize("verb", ["sync", "add", "copy"])
def test_a_load_of_many_commits_builds_the_graph_at_its_end(new_index, sql, tmp_path, monkeypatch, verb):
    monkeypatch.setattr(pipeline, "_BATCH_DOCUMENTS", 40)
    monkeypatch.setattr(adding, "_COMMIT_SECONDS", 0)
    monkeypatch.setattr(copying, "_COMMIT", 40)
    documents, index, write, built = corpus(200, dimensions=0), new_index(model=WordEmbedder()), PostgresStore.write, []

    def spy(store, change):
        built.append(has_graph(index, sql))
        return write(store, change)

    monkeypatch.setattr(PostgresStore, "write", spy)
    if verb == "sync":
        for document in documents:
            (tmp_path / f"{document['id']}.txt").write_text(document["text"])
        index.sync(tmp_path)
    elif verb == "add":
        with closing(adding.CheckedRecords()) as records:
            records.take(("here", Document(document["id"], document["text"])) for document in documents)
            records.write(index.writer)
    else:
        with Index(tmp_path / "source", model=WordEmbedder()) as source:
            source.add(documents)
            source.copy(index.location)
    assert built[:5] == [False] * 5
    assert (len(index), has_graph(index, sql)) == (200, True)
