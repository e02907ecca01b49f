"""From a location to its store."""

import os
import re
from collections.abc import Callable

from ..errors import InvalidInput
from .protocol import Settings, Store

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://")


def open_store(location: str | os.PathLike[str], initial: Callable[[], Settings] | None, timeout: float) -> Store:
    """Open the index at a folder or URL. If there is none, create it with the `initial` settings, or raise without.

    `timeout` is how many seconds a writer waits for its turn.
    """
    location = os.fspath(location)
    if not location:
        raise InvalidInput("the location is empty; give a folder or a URL")
    scheme = _SCHEME.match(location)
    match scheme and scheme[1].lower():
        case None:
            from .embedded.store import EmbeddedStore

            return EmbeddedStore(location, initial, timeout)
        case "postgresql" | "postgres":
            from .postgres.store import PostgresStore

            return PostgresStore(location, initial, timeout)
        case "opensearch" | "opensearch+http":
            from .opensearch.store import OpenSearchStore

            return OpenSearchStore(location, initial, timeout)
        case other:
            raise InvalidInput(f"no store serves {other}:// URLs; use a folder, postgresql:// or opensearch://")
