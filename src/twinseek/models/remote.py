"""Models behind an HTTP endpoint."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..errors import InvalidInput, ModelError
from ..runs import runs
from ..threads import in_threads
from .card import family_prompts
from .endpoint import Endpoint, openai_url
from .protocols import clean_texts, unit_rows
from .recent import RecentQueries

_REQUESTS_AT_ONCE = 4
_REQUEST_BYTES = 250_000  # a token is at least one byte, and OpenAI takes 300,000 tokens in a request


def _in_batches(request: Callable[[list[str]], list], texts: list[str], size: int) -> list:
    filled = (text if text.strip() else "." for text in texts)  # providers refuse a blank text
    batches = list(runs(filled, size, _REQUEST_BYTES, lambda text: len(text.encode())))
    return [item for items in in_threads(request, batches, _REQUESTS_AT_ONCE) for item in items]


def _in_order(items: list[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    """Results by their `index`: servers may answer in any order."""
    placed = {item.get("index", place): item for place, item in enumerate(items)}
    if len(items) != count or placed.keys() != set(range(count)):
        raise ValueError(f"{len(items)} results for {count} texts, or wrong indexes")
    return [placed[place] for place in range(count)]


def _positive(batch_size: int) -> int:
    if batch_size < 1:
        raise InvalidInput(f"batch_size must be at least 1, not {batch_size}")
    return batch_size


class OpenAIEmbedder:
    """An embedder behind any OpenAI-compatible `/embeddings` endpoint.

    `api_key_env` names the environment variable that holds the key. `window` is how many tokens the model reads,
    if that is less than a passage. The prompts default to those of the model's family, such as E5's.
    """

    revision = None
    reloadable = False

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        dimensions: int | None = None,
        window: int | None = None,
        query_prompt: str | None = None,
        passage_prompt: str | None = None,
        batch_size: int = 64,
        timeout: float = 60.0,
        retries: int = 4,
    ) -> None:
        base, _, query = openai_url(base_url).partition("?")
        url = base.rstrip("/").removesuffix("/embeddings") + "/embeddings" + (query and f"?{query}")
        self._endpoint = Endpoint(url, api_key_env=api_key_env, timeout=timeout, retries=retries)
        self._body = {"model": model} | ({"dimensions": dimensions} if dimensions else {})
        self._batch_size = _positive(batch_size)
        usual = family_prompts(model)
        self._query_prompt = usual[0] if query_prompt is None else query_prompt
        self._passage_prompt = usual[1] if passage_prompt is None else passage_prompt
        self._recent = RecentQueries(lambda texts: self._embed(texts, self._query_prompt))
        self.window = window
        # The address is left out: the same model may move to another host, and a URL may be private.
        self.name = f"endpoint:{model}" + (f":{dimensions}" if dimensions else "")

    def __repr__(self) -> str:
        return f"OpenAIEmbedder({self.name!r} at {self._endpoint.name})"

    def warm(self) -> None:
        """There is nothing to load."""

    def embed_documents(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed(clean_texts(texts), self._passage_prompt)

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        return self._recent.embed(clean_texts(texts))

    def _embed(self, texts: list[str], prompt: str) -> np.ndarray:
        if not texts:
            return np.empty((0, 0), np.float32)
        try:
            rows = _in_batches(self._request, [prompt + text for text in texts], self._batch_size)
            return unit_rows(np.array(rows, np.float32), self._endpoint.name)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{self._endpoint.name} did not answer as OpenAI's embeddings do ({error!r})") from error

    def _request(self, texts: list[str]) -> list:
        return [
            item["embedding"]
            for item in _in_order(self._endpoint.post(self._body | {"input": texts})["data"], len(texts))
        ]


class EndpointReranker:
    """A reranker behind a Cohere- or Jina-style endpoint. `url` is the whole address, such as `…/v2/rerank`."""

    def __init__(
        self,
        model: str,
        *,
        url: str,
        api_key_env: str | None = None,
        batch_size: int = 100,
        timeout: float = 60.0,
        retries: int = 4,
    ) -> None:
        self._endpoint = Endpoint(url, api_key_env=api_key_env, timeout=timeout, retries=retries)
        self._model, self._batch_size = model, _positive(batch_size)
        self.name = f"endpoint:{model}"

    def __repr__(self) -> str:
        return f"EndpointReranker({self.name!r} at {self._endpoint.name})"

    def score(self, query: str, texts: Sequence[str]) -> np.ndarray:
        body = {"model": self._model, "query": clean_texts([query])[0]}

        def request(batch: list[str]) -> list[float]:
            answer = self._endpoint.post(body | {"documents": batch})
            results = _in_order(answer["results"] if "results" in answer else answer["data"], len(batch))
            return [float(result["relevance_score"]) for result in results]

        texts = clean_texts(texts)
        try:
            scores = np.array(_in_batches(request, texts, self._batch_size), np.float32)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{self._endpoint.name} did not answer as a rerank endpoint does ({error!r})") from error
        if not np.isfinite(scores).all():
            raise ModelError(f"{self._endpoint.name} gave a score that is not finite; check the model")
        return scores
