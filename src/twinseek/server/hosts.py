"""The names under which the server may be reached."""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_address

from ..errors import InvalidInput

ANY = "*"
_AUTHORITY = re.compile(r"(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::\d{1,5})?")


class Hosts:
    """Loopback, and the names given. A page that points its own name at this machine sends that name as the host."""

    def __init__(self, allowed: Iterable[str], keyed: bool) -> None:
        self._authorities = {host.strip().lower() for host in ([allowed] if isinstance(allowed, str) else allowed)}
        self._any = ANY in self._authorities
        if self._any and not keyed:
            raise InvalidInput(
                "with any host allowed, any site could read the index; name the hosts, or set an API key"
            )
        self._authorities.discard(ANY)
        self._names = set(map(_name, self._authorities))
        if None in self._names:
            wrong = next(host for host in self._authorities if _name(host) is None)
            raise InvalidInput(f"{wrong!r} is not a host; give a name such as search.example.com, without http://")

    def accepts(self, host: str, address: str) -> bool:
        """`address` is the one at which the request arrived: a load balancer's probe has no other name for it."""
        name = _name(host)
        return name is not None and (self._any or is_loopback(name) or name in self._names or name == address)

    def is_own(self, origin: str, host: str) -> bool:
        """Whether a page is this server's. A proxy may have replaced the host that the browser sent."""
        _, found, authority = origin.partition("://")
        return bool(found) and (authority == host or authority in self._authorities)


@lru_cache(maxsize=64)
def is_loopback(name: str) -> bool:
    try:
        address = ip_address(name)
    except ValueError:
        return name == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _name(authority: str) -> str | None:
    found = _AUTHORITY.fullmatch(authority)
    return found and (found["six"] or found["name"])
