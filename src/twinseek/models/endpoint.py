"""JSON over HTTP to a model's endpoint: keys, time-outs and retries."""

import os
import random
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ..errors import InvalidInput, ModelError
from .once import Once

OPENAI_URL = "https://api.openai.com/v1"
LONGEST_WAIT = 60.0
_PROVIDER_KEYS = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.cohere.com": "COHERE_API_KEY",
    "api.cohere.ai": "COHERE_API_KEY",
    "api.jina.ai": "JINA_API_KEY",
    "api.voyageai.com": "VOYAGE_API_KEY",
    "api.mistral.ai": "MISTRAL_API_KEY",
}
_PASSING_FAULTS = {408, 409, 425, 429, 500, 502, 503, 504, 529}


def openai_url(base_url: str | None = None) -> str:
    """The base URL of an OpenAI-compatible service: the one given, else $OPENAI_BASE_URL, else OpenAI's."""
    return base_url or os.getenv("OPENAI_BASE_URL") or OPENAI_URL


def _origin(url: str) -> tuple[str, str | None, int | None]:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return parts.scheme, parts.hostname, parts.port
    except ValueError:
        pass
    raise InvalidInput("an endpoint's URL must look like https://host/path or http://host:port/path")


def public_url(url: str) -> str:
    """The URL without the parts that may hold a secret: user, password and query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def api_key(url: str, variable: str | None = None) -> str | None:
    """The key for this URL, from the environment variable named, or else from the one that belongs to its host.

    A provider's key goes only to that provider, over HTTPS; $OPENAI_API_KEY also goes to $OPENAI_BASE_URL.
    """
    if variable is not None:
        if not os.getenv(variable, "").strip():  # the name is not shown: it may be a key, given by mistake
            raise ModelError("the environment variable that api_key_env names is not set; export the key in it")
    elif (origin := _origin(url))[0] == "https" and origin[1] in _PROVIDER_KEYS:
        variable = _PROVIDER_KEYS[origin[1]]
    elif origin == _origin(openai_url()):
        variable = "OPENAI_API_KEY"
    key = os.getenv(variable or "", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"${variable} holds characters that no API key has; set it again")
    return key or None


def check_patience(timeout: float, retries: int) -> None:
    if not timeout > 0 or retries < 0:
        raise InvalidInput(f"timeout must be above 0 and retries at least 0, not {timeout} and {retries}")


def quoted(said: str, url: str, key: str | None) -> str:
    """What a server said, on one short line and without the secrets that it was sent."""
    parts = urlsplit(url)
    for secret in filter(None, (key, parts.password, parts.query)):
        said = said.replace(secret, "…")
    return repr(" ".join(said.split())[:300])


def key_remedy(key: str | None) -> str:
    """For a refused sign-in, whose own message often quotes part of the key."""
    return "check the key" if key else "name the variable that holds its key in api_key_env"


class Endpoint:
    """One URL that takes and gives JSON. Redirects are not followed, so a key goes nowhere else."""

    def __init__(self, url: str, *, api_key_env: str | None, timeout: float, retries: int) -> None:
        _origin(url)
        check_patience(timeout, retries)
        self.name = public_url(url)
        self._url, self._key_variable, self._timeout, self._retries = url, api_key_env, timeout, retries
        self._client = Once(self._connect, per_process=True)

    def _connect(self) -> Any:
        import httpx

        return httpx.Client(timeout=httpx.Timeout(self._timeout, connect=min(self._timeout, 10)))

    def post(self, body: dict[str, Any]) -> Any:
        import httpx

        key = api_key(self._url, self._key_variable)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        for attempt in range(self._retries + 1):
            wait = min(0.5 * 2**attempt, 8) * random.uniform(0.75, 1)
            try:
                response = self._client().post(self._url, json=body, headers=headers)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                fault = f"did not answer ({type(error).__name__}); check the URL and the server, or raise timeout"
            else:
                if response.is_success:
                    with suppress(ValueError):
                        return response.json()
                    raise ModelError(f"{self.name} did not answer in JSON; check the URL")
                fault = self._refusal(response, key)
                wait = _retry_after(response.headers.get("retry-after", ""), wait)
                if response.status_code not in _PASSING_FAULTS or wait > LONGEST_WAIT:
                    break
            if attempt < self._retries:
                time.sleep(wait)
        raise ModelError(f"{self.name} {fault}")

    def _refusal(self, response: Any, key: str | None) -> str:
        status = f"answered {response.status_code} {response.reason_phrase}"
        if response.status_code in (401, 403):
            return f"{status}; {key_remedy(key)}"
        return f"{status}: {quoted(response.text, self._url, key)}"


def _retry_after(header: str, default: float) -> float:
    """Seconds to wait, from a Retry-After header that holds seconds or a date."""
    from email.utils import parsedate_to_datetime

    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return default
