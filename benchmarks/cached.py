"""An embedder that remembers its vectors on disk, so that a benchmark embeds each text once."""

import sqlite3
from contextlib import closing

import numpy as np
from platformdirs import user_cache_path
from xxhash import xxh3_128_digest

from twinseek.models import load_embedder

CACHE = user_cache_path("twinseek-benchmarks")


class CachedEmbedder:
    def __init__(self, name):
        self._model = load_embedder(name)
        self._path = CACHE / f"{name.replace('/', '--')}.db"
        self.name, self.window = name, self._model.window
        self.count_tokens, self.token_offsets = self._model.count_tokens, self._model.token_offsets
        CACHE.mkdir(parents=True, exist_ok=True)

    def embed_documents(self, texts):
        return self._cached("d", texts, self._model.embed_documents)

    def embed_queries(self, texts):
        return self._cached("q", texts, self._model.embed_queries)

    def _cached(self, kind, texts, embed):
        keys = [xxh3_128_digest((kind + text).encode()) for text in texts]
        with closing(sqlite3.connect(self._path, timeout=60)) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            rows = (cache.execute("SELECT key, vector FROM vectors WHERE key = ?", [key]).fetchone() for key in keys)
            known = dict(filter(None, rows))
            if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
                fresh = dict(zip(new, map(np.ndarray.tobytes, embed(list(new.values()))), strict=True))
                cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", fresh.items())
                known |= fresh
        return np.stack([np.frombuffer(known[key], np.float32) for key in keys])
