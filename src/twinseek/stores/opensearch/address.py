"""What an `opensearch://` URL says."""

import os
import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from ...errors import InvalidInput
from ..served.urls import refuse_ambiguous, shown

PASSWORD_VARIABLE = "TWINSEEK_OPENSEARCH_PASSWORD"

_NAME = re.compile(r"/([a-z0-9][a-z0-9_.-]{0,199})/?").fullmatch
_HOST = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?").fullmatch
_PARAMETERS = {
    "shards": (r"[1-9][0-9]{0,3}", "a number from 1"),
    "replicas": (r"[0-9]{1,2}", "a number from 0"),
    "knn": (r"false", "false, or left out"),
    "ca": (r".+", "the path of a PEM file"),
    "aws_region": (r"[a-z0-9-]+", "a region such as eu-west-1"),
}


@dataclass(frozen=True)
class Address:
    location: str  # safe to show
    hosts: list[tuple[str, int]]
    name: str
    tls: bool
    login: tuple[str, str] | None = field(repr=False)
    parameters: dict[str, str]

    @classmethod
    def parse(cls, url: str) -> Self:
        refuse_ambiguous(url)
        location = shown(url)

        def refusal(fault: str) -> InvalidInput:
            return InvalidInput(f"the URL {location} {fault}")

        scheme, _, rest = url.partition("://")
        authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
        parts = urlsplit("//host" + rest[len(authority) :])  # it cannot read a list of hosts
        if parts.fragment or not (name := _NAME(parts.path)):
            raise refusal("needs an index name of a-z, 0-9, _ . and - as its path: opensearch://host:9200/name")

        parameters = dict(parse_qsl(parts.query, keep_blank_values=True))
        for key, value in parameters.items():
            if key not in _PARAMETERS:
                raise refusal(f"has the unknown parameter {key!r:.60}; use {', '.join(_PARAMETERS)}")
            if not re.fullmatch(_PARAMETERS[key][0], value):
                raise refusal(f"has a bad value for {key}; it must be {_PARAMETERS[key][1]}")

        user, _, listed = authority.rpartition("@")
        hosts = []
        for text in listed.split(","):
            if not (host := _HOST(text)) or int(host[3] or 0) > 65535:
                raise refusal("needs host:port, or several with commas between them, after its //")
            hosts.append((host[1] or host[2], int(host[3] or (443 if "aws_region" in parameters else 9200))))

        user, colon, password = user.partition(":")
        if user and "aws_region" in parameters:
            raise refusal("has both a user and aws_region; sign in with one of them")
        if user and not colon and PASSWORD_VARIABLE not in os.environ:
            raise refusal(f"has a user but no password; write user:password@, or set {PASSWORD_VARIABLE}")
        login = (unquote(user), unquote(password) if colon else os.environ[PASSWORD_VARIABLE]) if user else None
        return cls(location, hosts, name[1], scheme.lower() == "opensearch", login, parameters)
