"""How long work reports its progress to whoever started it."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with what is counted ("documents", "files"), how many are done, and their total if it is known."""


def silent(unit: str, done: int, total: int | None) -> None:
    """The default `Progress`: reports to nobody."""
