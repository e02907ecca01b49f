"""A location taken apart: `postgresql://user@host:5432/database#schema.name`."""

import os
import re
from typing import Any, NamedTuple

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from ...errors import InvalidInput
from ..served.urls import refuse_ambiguous, scrubbed, shown

NAME_CHARACTERS = 40  # PostgreSQL cuts off names at 63 bytes, and those of tables and indexes are longer than this one
_FRAGMENT = re.compile(rf"(?:([\w-]{{1,63}})\.)?([\w-]{{1,{NAME_CHARACTERS}}})", re.ASCII).fullmatch
# With these, a host that has gone silent is given up after a minute, and not after hours.
_KEEPALIVES = {"keepalives_idle": 20, "keepalives_interval": 5, "keepalives_count": 8, "tcp_user_timeout": 60_000}


class Address(NamedTuple):
    parameters: dict[str, Any]  # libpq's
    schema: str | None  # None: wherever the role's search path leads
    name: str


def parse_address(url: str) -> Address:
    refuse_ambiguous(url)
    server, mark, fragment = url.rpartition("#")
    if not (mark and (named := _FRAGMENT(fragment))):
        raise InvalidInput(
            f"{shown(url)} does not end in the name of an index; end it in #name, "
            f"with at most {NAME_CHARACTERS} letters, digits, _ and -"
        )
    try:
        given = conninfo_to_dict("postgresql://" + server.partition("://")[2])
    except (ProgrammingError, UnicodeError) as error:
        raise InvalidInput(f"{shown(url)} is not a PostgreSQL URL: {scrubbed(str(error).strip(), url)}") from None
    defaults = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 10), "fallback_application_name": "twinseek"}
    return Address(defaults | _KEEPALIVES | given | {"client_encoding": "utf8"}, named[1], named[2])
