"""Hybrid engines behind one face, each set up as its docs advise. A search gives the ids and texts of ten hits.

`below` keeps the passages whose bucket is less than it.
"""

import os

from .workload import BUCKETS

os.environ.setdefault("LANCEDB_LOG", "error")  # it would otherwise print two warnings for each query


class Twinseek:
    name = "twinseek"

    @staticmethod
    def documents(batches):
        for start, texts, vectors in batches:
            for number, (text, vector) in enumerate(zip(texts, vectors, strict=True), start):
                yield {"id": str(number), "text": text, "vector": vector, "metadata": {"bucket": number % BUCKETS}}

    @classmethod
    def build(cls, folder, batches):
        from twinseek import Index

        with Index(folder, model=None) as index:
            index.add(cls.documents(batches))

    def __init__(self, folder):
        from twinseek import Index

        self.index = Index(folder, create=False)

    def hybrid(self, text, vector, below=None, mode="hybrid"):
        hits = self.index.search(text, vector=vector, where=below and {"bucket": {"$lt": below}}, mode=mode)
        return [hit.id for hit in hits], [hit.text for hit in hits]

    def dense(self, vector, below=None):
        return self.hybrid("", vector, below, "dense")


class LanceDB:
    name = "LanceDB"

    @staticmethod
    def build(folder, batches):
        import lancedb
        import pyarrow as pa
        from lancedb.index import FTS, BTree, IvfRq

        def arrow(start, texts, vectors):
            numbers = range(start, start + len(texts))
            vector = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), vectors.shape[1])
            buckets = [number % BUCKETS for number in numbers]
            return pa.record_batch({"id": list(map(str, numbers)), "text": texts, "vector": vector, "bucket": buckets})

        first = arrow(*next(batches))
        rows = (batch for part in ([first], (arrow(*batch) for batch in batches)) for batch in part)
        table = lancedb.connect(folder).create_table("passages", rows, schema=first.schema)
        table.create_index("text", config=FTS())
        table.create_index("vector", config=IvfRq(distance_type="cosine"))
        table.create_index("bucket", config=BTree())

    def __init__(self, folder):
        import lancedb

        self.table = lancedb.connect(folder).open_table("passages")

    def hybrid(self, text, vector, below=None):
        return self._hits(self.table.search(query_type="hybrid").vector(vector).text(text), below)

    def dense(self, vector, below=None):
        return self._hits(self.table.search(vector), below)

    def _hits(self, query, below):
        query = query.distance_type("cosine").select(["id", "text"]).limit(10)
        hits = (query.where(f"bucket < {below}", prefilter=True) if below else query).to_arrow()
        return hits["id"].to_pylist(), hits["text"].to_pylist()


class Zvec:
    name = "zvec"
    largest = 100_000  # its graph takes about half an hour to build for a million

    @staticmethod
    def build(folder, batches):
        import zvec
        from zvec import DataType, FieldSchema

        fields = [
            FieldSchema("text", DataType.STRING, index_param=zvec.FtsIndexParam(filters=["lowercase", "stemmer"])),
            FieldSchema("bucket", DataType.INT64, index_param=zvec.InvertIndexParam(enable_range_optimization=True)),
        ]
        graph = zvec.HnswIndexParam(metric_type=zvec.MetricType.IP)
        schema = zvec.CollectionSchema(
            "passages", fields, zvec.VectorSchema("vector", DataType.VECTOR_FP32, 384, graph)
        )
        collection = zvec.create_and_open(str(folder), schema)
        for start, texts, vectors in batches:
            collection.insert(
                [
                    zvec.Doc(str(number), vectors={"vector": vector}, fields={"text": text, "bucket": number % BUCKETS})
                    for number, (text, vector) in enumerate(zip(texts, vectors.tolist(), strict=True), start)
                ]
            )
        collection.optimize()
        collection.flush()

    def __init__(self, folder):
        import zvec

        self._zvec, self.collection = zvec, zvec.open(str(folder), zvec.CollectionOption(read_only=True))

    def hybrid(self, text, vector, below=None):
        zvec = self._zvec
        queries = [zvec.Query("vector", vector=vector), zvec.Query("text", fts=zvec.Fts(match_string=text))]
        return self._hits(queries, below, zvec.RrfReRanker())

    def dense(self, vector, below=None):
        return self._hits(self._zvec.Query("vector", vector=vector), below, None)

    def _hits(self, queries, below, reranker):
        filter = below and f"bucket < {below}"
        hits = self.collection.query(queries, topk=10, filter=filter, output_fields=["text"], reranker=reranker)
        return [hit.id for hit in hits], [hit.fields["text"] for hit in hits]


ENGINES = {engine.name: engine for engine in (Twinseek, LanceDB, Zvec)}


def engines_for(workload):
    return [engine for engine in ENGINES.values() if workload.size <= getattr(engine, "largest", workload.size)]
