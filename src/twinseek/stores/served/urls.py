"""Keeping the secrets in a URL out of logs, errors and settings."""

import re
from urllib.parse import unquote

from ...errors import InvalidInput

_HIDDEN = "***"
_SECRET_PARAMETER = re.compile(r"([?&][^=&#?]*(?:pass|secret|token|key)[^=&#?]*=)([^&]*?)(?=&|#[^#&]*$|$)", re.I)
_PASSWORD = re.compile(r"^([^:]+://[^:]*:)(.*)(?=@)", re.S)  # to the last @, in case one stands unescaped in it
_AUTHORITY = re.compile(r"[^:]+://(?:[^@/?#]*@)?[^@/?#]*(?:[/?#][^@]*)?").fullmatch


def shown(url: str) -> str:
    """The URL with stars for its password, and for the value of any parameter that may be a secret."""
    return _PASSWORD.sub(rf"\1{_HIDDEN}", _SECRET_PARAMETER.sub(rf"\1{_HIDDEN}", url))


def scrubbed(text: str, url: str) -> str:
    """A client library's message without the secrets of the URL. Raise it `from None`: the cause still holds them."""
    secrets = [found[2] for found in _SECRET_PARAMETER.finditer(url)]
    secrets += [found[2] for found in _PASSWORD.finditer(_SECRET_PARAMETER.sub(r"\1", url))]
    for secret in sorted({*secrets, *map(unquote, secrets)} - {""}, key=len, reverse=True):
        text = text.replace(secret, _HIDDEN)
    return text


def refuse_ambiguous(url: str) -> None:
    """An unescaped `@ / ? #` in a password would make a client take part of it for the host, and look that up."""
    if not _AUTHORITY(url):
        raise InvalidInput(
            f"the URL {shown(url)} is ambiguous; in a password or a parameter, write @ / ? # as %40 %2F %3F %23"
        )
