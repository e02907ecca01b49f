"""An index over HTTP, with a search page and Prometheus metrics. See docs/server.md."""

from ..errors import MissingExtra

try:
    from .app import create_app
except ModuleNotFoundError as error:
    raise MissingExtra("the server", "server") from error

__all__ = ["create_app"]
