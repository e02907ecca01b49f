"""Language models: an OpenAI-compatible chat endpoint, or any function from a prompt to text."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ..errors import InvalidInput, ModelError
from ..models.endpoint import api_key, check_patience, key_remedy, openai_url, public_url, quoted
from ..models.once import Once
from ..models.protocols import clean_texts

Messages = Sequence[Mapping[str, str]]  # each with a "role" and its "content"
Chat = Callable[[Messages], Iterator[str]]

TIMEOUT = 120.0
_CONNECT_TIMEOUT = 10.0
_NO_KEY = "none"  # given no key at all, the client would send $OPENAI_API_KEY to any address


class OpenAIChat:
    """A chat model at OpenAI, Ollama, vLLM, llama.cpp or any server like them, through the official client.

    There is no default address: give `base_url`, or set $OPENAI_BASE_URL. `model` may be left out where the server
    has only one. `api_key_env` names the variable that holds the key. `timeout` is the longest silence, in seconds.
    `parameters`, such as `{"temperature": 0}`, go into each request.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        timeout: float = TIMEOUT,
        retries: int = 2,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        if not (url := base_url or os.getenv("OPENAI_BASE_URL")):
            raise InvalidInput(
                "a chat model needs its endpoint, such as https://api.openai.com/v1 or http://localhost:11434/v1; "
                "give base_url= (--llm-endpoint), or set OPENAI_BASE_URL"
            )
        check_patience(timeout, retries)
        self._key = api_key(url, api_key_env)
        self.model, self.name = model, public_url(url)
        self._url, self._timeout, self._retries, self._parameters = url, timeout, retries, parameters
        self._client = Once(self._connect, per_process=True)

    def __repr__(self) -> str:
        return f"OpenAIChat({self.model!r} at {self.name})"

    def __call__(self, prompt: str) -> Iterator[str]:
        return self.stream([{"role": "user", "content": prompt}])

    def stream(self, messages: Messages) -> Iterator[str]:
        """The reply, piece by piece. One that is refused or does not reach its end raises ModelError."""
        contents = clean_texts([message["content"] for message in messages])
        messages = [{**message, "content": content} for message, content in zip(messages, contents, strict=True)]
        refusal, ending = "", None
        with self._failures():
            chat, model = self._client().chat.completions, self.model or self._only_model()
            with chat.create(model=model, messages=messages, stream=True, extra_body=self._parameters) as chunks:
                streams = "event-stream" in chunks.response.headers.get("content-type", "")
                for choice in (choice for chunk in chunks for choice in chunk.choices or () if not choice.index):
                    ending = choice.finish_reason or ending
                    if delta := choice.delta:
                        refusal += delta.refusal or ""
                        if delta.content:
                            yield "" + delta.content  # the client does not check that this is text
        if refusal or ending == "content_filter":
            raise ModelError(f"{self.name} refused to answer: {self._quoted(refusal or 'its content filter objects')}")
        if ending == "length":
            raise ModelError(
                f"{self.name} cut the answer at a token limit; raise the model's limit, or give it less context"
            )
        if ending in (None, "abort", "error"):
            fault = "broke off before the answer's end; ask again" if streams else "sent no chat stream; check the URL"
            raise ModelError(f"{self.name} {fault}")

    def _connect(self) -> Any:
        import openai

        base, _, query = self._url.partition("?")
        return openai.OpenAI(
            base_url=base.rstrip("/").removesuffix("/chat/completions"),
            api_key=self._key or _NO_KEY,
            default_headers=self._own_headers(),
            default_query=dict(parse_qsl(query)),
            timeout=openai.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_TIMEOUT)),
            max_retries=self._retries,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),  # documents go to the named address only
        )

    def _own_headers(self) -> dict[str, Any]:
        """Withholds what the client takes from the environment, unless this is the address that it is meant for."""
        from openai import omit

        if urlsplit(self.name)[:2] == urlsplit(public_url(openai_url()))[:2]:
            return {}
        custom = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        withheld = [name for name in custom if name.lower() not in ("", "authorization")]
        headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *withheld], omit)
        return headers | {"Authorization": f"Bearer {self._key or _NO_KEY}"}

    def _only_model(self) -> str:
        names = [model.id for model in self._client().models.list().data]
        if len(names) != 1:
            raise ModelError(f"{self.name} has {len(names)} models; name one of {self._quoted(', '.join(names))}")
        self.model = names[0]
        return names[0]

    @contextmanager
    def _failures(self) -> Iterator[None]:
        """The client's errors are not chained: they may quote the key or the whole URL."""
        import openai

        try:
            yield
            return
        except openai.APITimeoutError:
            fault = f"timed out after {self._timeout:g} s of silence; check the server, or raise its timeout"
        except openai.APIConnectionError:
            fault = "could not be reached, or broke off its answer; check the URL and the server"
        except openai.APIStatusError as error:
            fault = f"answered {error.status_code} {error.response.reason_phrase}"
            if error.status_code in (401, 403):
                fault += f"; {key_remedy(self._key)}"
            else:
                said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
                fault += f": {self._quoted(str(said or ''))}"
        except openai.APIError as error:
            fault = f"failed while answering: {self._quoted(error.message)}"
        except (AttributeError, TypeError, ValueError):
            fault = "did not answer as OpenAI's chat API does; check the URL"
        raise ModelError(f"{self.name} {fault}") from None

    def _quoted(self, said: str) -> str:
        return quoted(said, self._url, self._key)


LLM = OpenAIChat | Callable[[str], str | Iterable[str]] | str


def as_chat(llm: LLM | None) -> Chat:
    """What `llm=` stands for, as a function from messages to the pieces of a reply.

    A string is an endpoint's URL, or the name of a model at $OPENAI_BASE_URL. A function gets one prompt.
    """
    if isinstance(llm, str) and llm:
        llm = OpenAIChat(base_url=llm) if "://" in llm else OpenAIChat(llm)
    if isinstance(llm, OpenAIChat):
        return llm.stream
    if not callable(llm):
        raise InvalidInput(
            "name a language model: llm=OpenAIChat(model, base_url=…), or a function from a prompt to text"
            + ("" if llm is None else f", not {type(llm).__name__}")
        )

    def chat(messages: Messages) -> Iterator[str]:
        reply = llm("\n\n".join(message["content"] for message in messages))
        for piece in reply if isinstance(reply, Iterator | list | tuple) else [reply]:
            if not isinstance(piece, str):
                raise ModelError(f"llm must give text, or yield pieces of text, not {type(piece).__name__}")
            yield piece

    return chat


def complete(llm: LLM, prompt: str) -> str:
    """The whole reply to one prompt."""
    return "".join(as_chat(llm)([{"role": "user", "content": prompt}]))
