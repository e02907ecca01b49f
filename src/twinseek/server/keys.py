"""API keys, and the view of the index that each opens."""

import re
from collections.abc import Mapping
from hashlib import blake2b

from ..errors import InvalidInput
from ..filters import Where
from ..index import Index

_FITS_A_HEADER = re.compile("[!-~]+")


class Keys:
    """False if there are none. Only digests are compared, so the time that a look-up takes says nothing of a key."""

    def __init__(self, index: Index, api_key: str | None, scoped_keys: Mapping[str, Where]) -> None:
        if not isinstance(scoped_keys, Mapping):
            raise InvalidInput('scoped keys map each key to a filter, such as {"KEY": {"tenant": "a"}}')
        self.whole = index
        self._views = {} if api_key is None else {_checked(api_key, "the API key"): index}
        for number, (key, where) in enumerate(scoped_keys.items(), 1):
            name = f"scoped key {number}"  # no message holds a key
            if (digest := _checked(key, name)) in self._views:
                raise InvalidInput(f"{name} is given twice; make each key differ from the others and the API key")
            try:
                self._views[digest] = index.scoped(where)
            except InvalidInput as error:
                raise InvalidInput(f"{name}: {error}") from None

    def __bool__(self) -> bool:
        return bool(self._views)

    def view(self, authorization: bytes) -> Index | None:
        """What an Authorization header opens, if anything."""
        if not self._views:
            return self.whole
        scheme, _, key = authorization.partition(b" ")
        return self._views.get(_digest(key)) if scheme.lower() == b"bearer" else None


def _checked(key: object, name: str) -> bytes:
    if not (isinstance(key, str) and _FITS_A_HEADER.fullmatch(key.strip())):
        raise InvalidInput(f"{name} must be ASCII text without spaces; make one with `openssl rand -hex 24`")
    return _digest(key.encode())


def _digest(key: bytes) -> bytes:
    return blake2b(key.strip()).digest()
