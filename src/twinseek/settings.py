"""What is fixed when an index is created."""

from enum import Enum
from typing import Any

from .analysis.analyzer import ANALYZER_VERSION, language_code
from .errors import InvalidInput, SettingsMismatch
from .ingest.chunking import CHUNKER_VERSION
from .models import DEFAULT_EMBEDDER, MULTILINGUAL_EMBEDDER
from .models.binding import Model, as_embedder, describe
from .stores.protocol import Settings

PASSAGE_SIZE = 512
_SMALLEST_PASSAGE = 16


class Unset(Enum):
    """The stored value, or for a new index the default."""

    UNSET = 0

    def __repr__(self) -> str:
        return "…"


def initial_settings(model: Model | Unset, language: str | None, passage_size: int | None) -> Settings:
    language = language_code("en" if language is None else language)
    if isinstance(model, Unset):
        model = DEFAULT_EMBEDDER if language == "en" else MULTILINGUAL_EMBEDDER
    embedder = as_embedder(model)
    window: Any = getattr(embedder, "window", None)
    if passage_size is None:
        passage_size = min(PASSAGE_SIZE, window or PASSAGE_SIZE)
    elif type(passage_size) is not int or passage_size < _SMALLEST_PASSAGE:
        raise InvalidInput(
            f"passage_size must be a number of tokens from {_SMALLEST_PASSAGE}, not {passage_size!r:.60}"
        )
    elif window and passage_size > window:
        raise InvalidInput(f"passage_size is {passage_size}, but the model reads at most {window} tokens; lower it")
    return {
        "model": describe(embedder),
        "language": language,
        "passage_size": passage_size,
        "dimensions": None,
        "analyzer": ANALYZER_VERSION,
        "chunker": CHUNKER_VERSION,
    }


def check_settings(location: str, stored: Settings, language: str | None, passage_size: int | None) -> None:
    for name, given in {"language": language and language_code(language), "passage_size": passage_size}.items():
        if given is not None and given != stored[name]:
            raise SettingsMismatch(
                f"{location} was built with {name} {stored[name]!r}, not {given!r}; omit {name}=, or build a new index"
            )
