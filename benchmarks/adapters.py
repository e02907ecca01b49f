"""python -m benchmarks.adapters CORPUS QUERIES: what each adapter adds to a search, and LangChain's usual glue.

Both files are JSON Lines with a `text` on each line. Vectors are looked up in memory, so no model is timed.
"""

import argparse
import asyncio
import os
import sys
from tempfile import TemporaryDirectory

os.environ.update(HAYSTACK_TELEMETRY_ENABLED="false", LANGSMITH_TRACING="false", LANGSMITH_TRACING_V2="false")

from langchain_core.embeddings import Embeddings

from twinseek.integrations.langchain import TwinseekRetriever, TwinseekVectorStore

from .cached import CachedEmbedder
from .sets import MINILM
from .speed.timing import latencies, seconds
from .speed.workload import Workload
from .tables import print_table

K = 10


class Remembered(Embeddings):
    def __init__(self, texts, queries):
        self._model = CachedEmbedder(MINILM)
        self._texts = dict(zip(texts, self._model.embed_documents(texts), strict=True))
        self._queries = dict(zip(queries, self._model.embed_queries(queries).tolist(), strict=True))

    def embed_documents(self, texts):
        if pieces := [text for text in texts if text not in self._texts]:  # of the few texts that an index cuts
            self._texts.update(zip(pieces, self._model.embed_documents(pieces), strict=True))
        return [self._texts[text].tolist() for text in texts]

    def embed_query(self, text):
        return self._queries.get(text) or self._model.embed_queries([text])[0].tolist()


def frameworks(store, inputs):
    from twinseek.integrations import haystack, llamaindex

    index = store.index
    with asyncio.Runner() as loop:
        calls = {
            "Index.search": lambda query: index.search(query, K),
            "Index.asearch": lambda query: loop.run(index.asearch(query, K)),
            "LangChain store": lambda query: store.similarity_search(query, K),
            "LangChain retriever": TwinseekRetriever(index, k=K).invoke,
            "LlamaIndex retriever": llamaindex.TwinseekRetriever(index, K).retrieve,
            "Haystack component": haystack.TwinseekRetriever(index, top_k=K).run,
        }
        return overheads(calls, inputs)


def mcp(store, inputs):
    """In sparse mode, since another process cannot look the vectors up."""
    from mcp import Client, StdioServerParameters

    arguments = ["-m", "twinseek.cli", "mcp", store.index.location, "--mode", "sparse"]

    async def measure():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            loop = asyncio.get_running_loop()

            def call(query):
                result = asyncio.run_coroutine_threadsafe(client.call_tool("search", {"query": query, "k": K}), loop)
                assert not result.result().is_error

            calls = {"Index.search": lambda query: store.index.search(query, K, mode="sparse"), "MCP over stdio": call}
            return await asyncio.to_thread(overheads, calls, inputs)

    return asyncio.run(measure())


def glue(store, inputs, texts, build_seconds):
    """BM25Retriever and FAISS under an EnsembleRetriever, each with its defaults."""
    from langchain_classic.retrievers import EnsembleRetriever
    from langchain_community.retrievers import BM25Retriever
    from langchain_community.vectorstores import FAISS

    channels = []

    def build(texts):
        dense = FAISS.from_texts(texts, store.embeddings).as_retriever(search_kwargs={"k": K})
        channels[:] = BM25Retriever.from_texts(texts, k=K), dense

    build(texts[:K])  # for its imports
    builds = [build_seconds, seconds(lambda: build(texts))]
    calls = {
        "TwinseekVectorStore": store.as_retriever(search_kwargs={"k": K}).invoke,
        "BM25Retriever + FAISS": EnsembleRetriever(retrievers=channels).invoke,
    }
    timed = latencies(calls, inputs).items()
    return [{"": name, "build s": built, **row} for (name, row), built in zip(timed, builds, strict=True)]


def overheads(calls, inputs):
    """Over the first call. All run once beforehand, or the first alone would fill the caches that they share."""
    latencies(calls, inputs)
    timed = latencies(calls, inputs)
    base = next(iter(timed.values()))["median ms"]
    return [{"": name, **row, "added ms": row["median ms"] - base} for name, row in timed.items()]


def main():
    parts = ["glue", "frameworks", "mcp"]  # glue first, while the index has seen no query
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("queries")
    parser.add_argument("--size", type=int, default=10_000, help="how many passages")
    parser.add_argument("--count", type=int, default=320, help="how many queries; the last 20 warm up")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()

    workload = Workload(arguments.corpus, arguments.queries, arguments.size)
    texts, queries = list(workload.texts()), workload.queries[-arguments.count :]
    embeddings, inputs = Remembered(texts, queries), [(query,) for query in queries]
    with TemporaryDirectory() as folder:
        TwinseekVectorStore.from_texts(texts[:2000], embeddings, location=f"{folder}/warm").index.close()  # kernels
        store = TwinseekVectorStore(f"{folder}/index", embeddings)
        with store.index:
            built = seconds(lambda: store.add_texts(texts))
            runs = {"frameworks": frameworks, "mcp": mcp, "glue": lambda *given: glue(*given, texts, built)}
            for part in arguments.parts:
                print_table(f"{part}, {len(texts):,} passages", runs[part](store, inputs))


if __name__ == "__main__":
    main()
