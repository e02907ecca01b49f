"""Signing in: the headers of basic authentication, or of AWS Signature Version 4."""

from collections.abc import Callable

from ...errors import MissingExtra, StoreError
from .address import Address

Signer = Callable[[str, str, bytes | None], dict[str, str]]  # from a request's method, URL and body to its headers


def signer_for(address: Address) -> Signer | None:
    if region := address.parameters.get("aws_region"):
        return _aws_signer(address.location, region)
    if address.login:
        from urllib3 import make_headers

        headers = make_headers(basic_auth=":".join(address.login), basic_auth_encoding="utf-8")
        return lambda *request: headers
    return None


def _aws_signer(location: str, region: str) -> Signer:
    try:
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import Session
        from opensearchpy import Urllib3AWSV4SignerAuth
    except ImportError as error:
        raise MissingExtra("aws_region", "aws") from error

    try:
        credentials = Session().get_credentials()
        if credentials:
            credentials.get_frozen_credentials()  # a role or a single sign-on is tried only now
    except (BotoCoreError, ClientError) as error:
        raise StoreError(f"cannot get AWS credentials for {location}: {error}") from error
    if credentials is None:
        raise StoreError(f"there are no AWS credentials for {location}; set AWS_PROFILE or AWS_ACCESS_KEY_ID")
    return Urllib3AWSV4SignerAuth(credentials, region)
