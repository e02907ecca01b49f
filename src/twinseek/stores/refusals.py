"""What every store says when it cannot go on."""

from ..errors import IndexNotFound, OutOfScope, StoreError


def not_found(location: str) -> IndexNotFound:
    return IndexNotFound(f"there is no index at {location}; create one with `add` or `sync`")


def closed(location: object) -> StoreError:
    return StoreError(f"{location} is closed; open it again with Index(...)")


def busy(location: object, timeout: float) -> StoreError:
    return StoreError(
        f"{location} was kept busy by another writer for {timeout:g} s; "
        "try again, or open the index with a longer timeout="
    )


def other_version(location: str, what: str, found: int, known: int) -> StoreError:
    return StoreError(f"{location} has {what} {found}, and this twinseek reads {what} {known}; upgrade twinseek")


def taken_outside_scope() -> OutOfScope:
    return OutOfScope("an id is taken by a document outside this scope; use another id")
