"""Hybrid search on PostgreSQL, beside the usual recipe: pgvector and `ts_rank_cd`, fused in one statement.

    python -m benchmarks.postgres CORPUS QUERIES URL [--size N] [--queries N] [--drop]

URL is a database, without #name. Both sides are built there once, and kept until --drop.
"""

import re
from functools import partial

import orjson
import psycopg

from twinseek import Index
from twinseek.stores.postgres.wire import halfvec

from .speed.engines import Twinseek
from .speed.timing import latencies, seconds
from .speed.workload import BUCKETS
from .stores import speed_arguments
from .tables import print_table

FILTERS = {"none": None, "50%": BUCKETS // 2, "10%": BUCKETS // 10, "2%": BUCKETS // 50, "0.1%": BUCKETS // 1000}


class Recipe:
    """A stored tsvector with a GIN index, an HNSW index on half-precision vectors, and RRF over 100 hits of each."""

    HYBRID = """
    WITH dense AS (SELECT id, row_number() OVER (ORDER BY distance) AS rank FROM (
            SELECT id, vector <#> %(vector)s::halfvec AS distance FROM {table} WHERE {where} ORDER BY 2 LIMIT 100) d),
        sparse AS (SELECT id, row_number() OVER (ORDER BY score DESC) AS rank FROM (
            SELECT id, ts_rank_cd(words, query) AS score FROM {table}, to_tsquery('english', %(words)s) query
            WHERE words @@ query AND {where} ORDER BY 2 DESC LIMIT 100) s)
    SELECT id, text FROM (
        SELECT id, sum(1.0 / (60 + rank)) AS score FROM (TABLE dense UNION ALL TABLE sparse) ranks
        GROUP BY id ORDER BY 2 DESC LIMIT 10) fused JOIN {table} USING (id) ORDER BY score DESC"""
    DENSE = "SELECT id FROM {table} WHERE {where} ORDER BY vector <#> %(vector)s::halfvec LIMIT 10"

    def __init__(self, url, table):
        self.connection, self.table = psycopg.connect(url, autocommit=True, prepare_threshold=None), table
        self.connection.execute(
            "SET hnsw.ef_search = 100; SET hnsw.iterative_scan = relaxed_order; SET jit = off;"
            "SET random_page_cost = 1.1; SET maintenance_work_mem = '256MB'"
        )

    def exists(self):
        return self.connection.execute("SELECT to_regclass(%s)", [self.table]).fetchone()[0]

    def build(self, workload):
        with self.connection.transaction(), self.connection.cursor() as cursor:
            cursor.execute(f"""CREATE TABLE {self.table} (id int PRIMARY KEY, bucket int, text text,
                vector halfvec({workload.vectors.shape[1]}),
                words tsvector GENERATED ALWAYS AS (to_tsvector('english', text)) STORED)""")
            with cursor.copy(f"COPY {self.table} (id, bucket, text, vector) FROM STDIN (FORMAT binary)") as copy:
                copy.set_types(["int4", "int4", "text", "bytea"])
                for start, texts, vectors in workload.batches():
                    for number, (text, vector) in enumerate(zip(texts, vectors, strict=True), start):
                        copy.write_row([number, number % BUCKETS, text.replace("\0", " "), halfvec(vector)])
            for index in ("gin (words)", "btree (bucket)", "hnsw (vector halfvec_ip_ops)"):
                cursor.execute(f"CREATE INDEX ON {self.table} USING {index}")
        self.connection.execute(f"VACUUM ANALYZE {self.table}")

    def hybrid(self, text, vector, below=None):
        return self._run(self.HYBRID, " | ".join(re.findall(r"[^\W_]+", text)), vector, below)

    def dense(self, vector, below=None):
        return self._run(self.DENSE, None, vector, below)

    def _run(self, query, words, vector, below):
        query = query.format(table=self.table, where=f"bucket < {below}" if below else "true")
        written = orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        rows = self.connection.execute(query, {"words": words, "vector": written}).fetchall()
        return [row[0] for row in rows], rows

    def megabytes(self, pattern):
        query = (
            "SELECT sum(pg_total_relation_size(oid))::float / 1e6 FROM pg_class WHERE relkind = 'r' AND relname ~ %s"
        )
        return self.connection.execute(query, [pattern]).fetchone()[0]


def build(location, recipe, workload):
    def build_twinseek():
        index.add(Twinseek.documents(workload.batches()))
        index.compact()

    with Index(location, model=None) as index:
        taken = {} if len(index) else {"twinseek": seconds(build_twinseek)}
    taken |= {} if recipe.exists() else {"recipe": seconds(lambda: recipe.build(workload))}
    tables = {"twinseek": f"^twinseek_{location.rpartition('#')[2]}_", "recipe": f"^{recipe.table}$"}
    rows = [{"": name, "build s": taken.get(name, "kept"), "MB": recipe.megabytes(tables[name])} for name in tables]
    print_table(f"{workload.size:,} passages", rows)


def measure(engines, workload, count):
    inputs = list(zip(workload.queries, workload.query_vectors, strict=True))
    rows = []
    for label, below in FILTERS.items():
        asked = inputs[: count // 4 if below else count]
        times = latencies({name: partial(engine.hybrid, below=below) for name, engine in engines.items()}, asked)
        for name, engine in engines.items():
            found = [engine.dense(vector, below)[0] for _, vector in asked]
            quality = {"dense recall@10": workload.recall(found, below), "fewest hits": str(min(map(len, found)))}
            rows.append({"filter keeps": label, "": name} | times[name] | quality)
    print_table("Hybrid search, top 10, with the query's vector given", rows)


def main():
    arguments, workload = speed_arguments(__doc__)
    location = f"{arguments.url}#speed{workload.size}"
    index = Index(location, model=None)  # first, since it installs pgvector
    recipe = Recipe(arguments.url, f"recipe{workload.size}")
    if arguments.drop:
        index.drop()
        recipe.connection.execute(f"DROP TABLE IF EXISTS {recipe.table}")
        return
    index.close()
    build(location, recipe, workload)
    if arguments.count:
        measure({"twinseek": Twinseek(location), "recipe": recipe}, workload, arguments.count)


if __name__ == "__main__":
    main()
