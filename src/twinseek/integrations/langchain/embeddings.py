"""LangChain's `Embeddings` as an index's model."""

from collections.abc import Sequence

import numpy as np
from langchain_core.embeddings import Embeddings


class LangChainEmbedder:
    """It has no tokenizer, so passages are cut by a cautious estimate."""

    def __init__(self, embeddings: Embeddings) -> None:
        self._embeddings = embeddings
        inner = getattr(embeddings, "underlying_embeddings", embeddings)  # a cache in front changes no vector
        models = (getattr(inner, attribute, None) for attribute in ("model", "model_name", "model_id"))
        self.name = ":".join(["langchain", type(inner).__name__, *[m for m in models if isinstance(m, str)][:1]])

    def embed_documents(self, texts: Sequence[str]) -> np.ndarray:
        return np.asarray(self._embeddings.embed_documents(list(texts)), np.float32)

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        return np.asarray([self._embeddings.embed_query(text) for text in texts], np.float32)
