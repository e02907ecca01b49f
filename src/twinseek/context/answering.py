"""`Index.ask`: a language model's answer from a context, with its citations checked."""

import re
from collections.abc import Iterator
from typing import Any

from ..errors import InvalidInput, ModelError
from ..retrieval.searcher import Searcher
from .llm import LLM, as_chat
from .packing import Context, build_context
from .prompts import INSTRUCTIONS, answer_prompt
from .sources import Source

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_MEMBER = r"(?:\^|sources? )?(\d{1,9})(?: ?[-–] ?(\d{1,9}))?"
_CITATION = re.compile(rf"[\[【［]{_MEMBER}(?:(?:[,;，、] ?|,? and ){_MEMBER})*[\]】］]", re.IGNORECASE)
_LONGEST_RANGE = 100


class Answer:
    """Iterating gives the text piece by piece, as it arrives. Everything but `context` waits for its end.

    On an empty context no model is called: `text` is empty and `reason` says why.
    """

    def __init__(self, context: Context, reply: Iterator[str] | None) -> None:
        self.context, self._reply = context, reply
        self._pieces: list[str] = []
        self._failure: BaseException | None = None

    def __iter__(self) -> Iterator[str]:
        at = 0
        while at < len(self._pieces) or self._receive():
            yield self._pieces[at]
            at += 1

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Answer({''.join(self._pieces)!r}, reason={self.reason!r})"

    @property
    def text(self) -> str:
        return "".join(self)

    @property
    def reason(self) -> str | None:
        return self.context.reason

    @property
    def sources(self) -> list[Source]:
        """All that the model was given."""
        return self.context.sources

    @property
    def cited(self) -> list[Source]:
        """The sources that the text cites, in the order of their first mention."""
        return [self.sources[number - 1] for number in citations(self.text) if 0 < number <= len(self.sources)]

    @property
    def unknown_citations(self) -> list[int]:
        """The numbers that the text cites and no source has."""
        return [number for number in citations(self.text) if not 0 < number <= len(self.sources)]

    def to_dict(self) -> dict[str, Any]:
        """The form that the command line and the servers give."""
        return {
            "text": self.text,
            "cited": [source.number for source in self.cited],
            "unknown_citations": self.unknown_citations,
            "sources": [source.to_dict() for source in self.sources],
            "reason": self.reason,
        }

    def close(self) -> None:
        """Stop an answer that is still arriving, and hang up on its endpoint."""
        if self._reply is not None:
            self._reply, self._failure = None, ModelError("the answer was closed before its end; ask again")

    def _receive(self) -> bool:
        """A failure is raised again at each reading, so that half an answer never passes for a whole one."""
        if self._failure:
            raise self._failure
        if self._reply is None:
            return False
        try:
            if (piece := next(self._reply, None)) is None and not "".join(self._pieces).strip():
                raise ModelError("the language model gave an empty answer; ask again, or use another model")
        except BaseException as error:
            self._reply, self._failure = None, error
            raise
        if piece is None:
            self._reply = None
            return False
        self._pieces.append(piece)
        return True


def ask(
    searcher: Searcher,
    question: str,
    llm: LLM | None,
    *,
    stream: bool = False,
    instructions: str = INSTRUCTIONS,
    **options: Any,
) -> Answer:
    """With `stream`, this returns before the model is called. The other options are those of `build_context`."""
    chat = as_chat(llm)
    if not isinstance(instructions, str):
        raise InvalidInput(f"instructions must be a string, not {type(instructions).__name__}")
    context = build_context(searcher, question, **options)
    answer = Answer(context, chat(answer_prompt(question, context.text, instructions)) if context else None)
    if not stream:
        list(answer)
    return answer


def citations(text: str) -> list[int]:
    """The distinct numbers in marks such as [1], [2, 3] and [4-6], outside code."""
    numbers: list[int] = []
    for mark in _CITATION.finditer(_CODE.sub(" ", text)):
        for first, last in re.findall(_MEMBER, mark[0]):
            low, high = int(first), int(last or first)
            numbers += range(low, high + 1) if 0 <= high - low < _LONGEST_RANGE else (low, high)
    return list(dict.fromkeys(numbers))
