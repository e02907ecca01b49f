"""Local stand-ins for the services that the docs' examples name."""

import json
import socket
import uuid
from contextlib import ExitStack, suppress

from tests.conftest import server
from tests.context.chat import reply
from tests.models.mock import Mock
from tests.samples import WordEmbedder
from twinseek import Index
from twinseek.errors import IndexNotFound


class Outside(ExitStack):
    """`local(example)` puts a service on this machine in place of each address. Each starts when it is first named."""

    def __init__(self):
        super().__init__()
        self.models = self.enter_context(Mock())
        self.callback(self.models.shutdown)
        self.models.answer = _as_a_model
        self._name, self._started = f"test_{uuid.uuid4().hex[:16]}", {}
        self._services = {
            "https://api.openai.com": lambda: self.models.url,
            "https://api.cohere.com": lambda: self.models.url,
            "http://localhost:11434": lambda: self.models.url,
            "http://localhost:8080": lambda: self.models.url,
            "8000": _free_port,
            "postgresql://app@db.example.com:5432/shop#handbook": lambda: self._index("postgres"),
            "opensearch://app:secret@node1:9200,node2:9200/kb?shards=4&replicas=1": lambda: self._index("opensearch"),
            "opensearch+http://127.0.0.1:9200/kb": lambda: self._index("opensearch"),
            "https://localhost:9200": self._opensearch_articles,
            "dbname=shop": self._postgres_articles,
            '"articles"': lambda: f'"{self._name}"',
        }

    def local(self, example):
        for address, start in self._services.items():
            if address in example:
                if address not in self._started:
                    self._started[address] = start()
                example = example.replace(address, self._started[address])
        return example

    def _index(self, store):
        def drop():
            with suppress(IndexNotFound):
                Index(location, create=False).drop()

        location = server(store).replace("{}", self._name)
        self.callback(drop)
        return location

    def _opensearch_articles(self):
        from opensearchpy import OpenSearch

        url = server("opensearch").rpartition("/")[0].replace("opensearch+", "").replace("opensearch:", "https:")
        client = self.enter_context(OpenSearch(url))
        client.index(index=self._name, body={"title": "Refunds", "body": "A refund takes five days."}, refresh=True)
        self.callback(client.indices.delete, index=self._name)
        return url

    def _postgres_articles(self):
        import psycopg

        url = server("postgres").partition("#")[0]
        connection = self.enter_context(psycopg.connect(url, autocommit=True))
        connection.execute(f"CREATE TABLE {self._name} AS SELECT 1 AS id, 'A refund takes five days.' AS body")
        self.callback(connection.execute, f"DROP TABLE {self._name}")
        return url


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def _as_a_model(request):
    if request.path.endswith("/embeddings"):
        vectors = WordEmbedder().embed_queries(request.body["input"]).tolist()
        return 200, {"data": [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]}, {}
    if request.path.endswith("/rerank"):
        scores = map(len, request.body["documents"])
        return 200, {"results": [{"index": at, "relevance_score": score} for at, score in enumerate(scores)]}, {}
    events = (event if isinstance(event, str) else json.dumps(event) for event in reply("By tokens [1]."))
    return 200, "".join(f"data: {event}\n\n" for event in events).encode(), {"Content-Type": "text/event-stream"}
