"""URLs, signing in, TLS, and servers that do not answer."""

import hashlib
import hmac
import logging
import os
import socket
import ssl
import traceback
from base64 import b64encode
from urllib.parse import quote

import pytest
import trustme

from tests.samples import corpus, ids
from tests.stores.opensearch.relay import Relay
from twinseek import Index, TwinseekError
from twinseek.errors import InvalidInput, StoreError
from twinseek.stores.opensearch import opening
from twinseek.stores.opensearch.address import PASSWORD_VARIABLE, Address

PASSWORD = "sécret:/@#?"


@pytest.fixture
def refusing_host():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def use(url):
    with Index(url, model=None) as index:
        index.add([{"id": "é", "text": "kettle"}])
        assert ids(index.search("kettle")) == ["é"]
        return index


@pytest.mark.parametrize(
    ("url", "hosts", "tls"),
    [
        ("opensearch://a/kb", [("a", 9200)], True),
        ("OpenSearch://a:1/kb/", [("a", 1)], True),
        ("opensearch+http://a:1,[::1]:2,b.c/kb?shards=2&replicas=0", [("a", 1), ("::1", 2), ("b.c", 9200)], False),
        ("opensearch://a/kb?aws_region=eu-west-1", [("a", 443)], True),
    ],
)
def test_a_url_is_read(url, hosts, tls):
    address = Address.parse(url)
    assert (address.hosts, address.name, address.tls) == (hosts, "kb", tls)


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        *((f"u:hunter2@a/{name}", "index name") for name in ("", "KB", "_all", "k*", "a,b", "..", "a/b", "kb#x")),
        ("u:hunter2@/kb", "host:port"),
        ("u:hunter2@a:99999/kb", "host:port"),
        ("u:hunter2@a/kb?shard=2", "unknown parameter"),
        ("a/kb?password=hunter2", "unknown parameter"),
        ("u:hunter2@a/kb?shards=0", "a number from 1"),
        ("u:hunter2@a/kb?aws_region=eu-west-1", "one of them"),
        ("u:hunter2/x@a/kb", "ambiguous"),
        ("u@a/kb", "no password"),
    ],
)
def test_a_bad_url_is_refused_without_its_secret(rest, cause, monkeypatch):
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
    with pytest.raises(InvalidInput, match=cause) as raised:
        Address.parse(f"opensearch://{rest}")
    assert "hunter2" not in str(raised.value)


def test_basic_authentication_keeps_its_password_to_itself(relay, caplog, monkeypatch):
    expected = "Basic " + b64encode(f"ada:{PASSWORD}".encode()).decode()
    relay.answer = lambda request: (
        relay.forward(request) if request.headers["authorization"] == expected else (401, b"")
    )
    with caplog.at_level(logging.DEBUG):
        index = use(relay.url.replace("//", f"//ada:{quote(PASSWORD, safe='')}@"))
    seen = [
        caplog.text,
        repr(index),
        repr(index.store.cluster.address),
        *(r.path + str(r.body) for r in relay.requests),
    ]
    assert [text for text in seen if "cret" in text or expected in text] == []

    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    use(relay.url.replace("//", "//ada@"))
    with pytest.raises(StoreError, match="refused the sign-in"):
        Index(relay.url.replace("//", "//ada:wrong@"))


def test_an_unreachable_server_is_named_without_the_password(refusing_host):
    url = f"opensearch://u:hunter2@{refusing_host}/kb"
    with pytest.raises(StoreError, match=f"cannot reach .*{refusing_host}.*refused") as raised:
        Index(url, model=None)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setattr(opening, "FIRST_ANSWER_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(StoreError, match="timed out"):
        Index(f"opensearch+http://127.0.0.1:{silent.getsockname()[1]}/kb", model=None)


@pytest.mark.parametrize("answer", [(200, b"<html>"), (404, b"<html>"), (200, {"hello": 1}), (404, {}), (200, [])])
def test_another_kind_of_server_is_told_apart(relay, answer):
    relay.answer = lambda request: answer
    with pytest.raises(StoreError, match="does not answer as OpenSearch"):
        Index(relay.url, model=None)


def test_the_next_host_stands_in_for_one_that_is_down(relay, refusing_host):
    with Index(relay.url.replace("//", f"//{refusing_host},"), model=None) as index:
        index.add(corpus(3))
        assert len(index) == 3


def test_tls_is_verified(location, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(pem := tmp_path / "ca.pem")
    with Relay(location, context) as relay:
        for url in (relay.url, f"{relay.url}?ca={pem}".replace("127.0.0.1", "localhost")):
            with pytest.raises(StoreError, match="CERTIFICATE_VERIFY_FAILED"):
                Index(url, model=None)
        assert relay.requests == []
        with pytest.raises(InvalidInput, match="no file"):
            Index(f"{relay.url}?ca={pem}x")
        use(f"{relay.url}?ca={pem}")


def test_tls_to_a_plain_server_names_the_other_scheme(relay):
    with pytest.raises(StoreError, match=r"opensearch\+http://"):
        Index(relay.url.replace("+http", ""), model=None)


def signature(request, secret):
    """AWS Signature Version 4 of a request as it arrived."""
    stated = dict(part.split("=") for part in request.headers["authorization"].split(" ", 1)[1].split(", "))
    scope, names = stated["Credential"].split("/", 1)[1], stated["SignedHeaders"]
    path, _, query = request.path.partition("?")
    pairs = sorted("=".join(quote(side, safe="") for side in pair.split("=")) for pair in query.split("&") if pair)
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    canonical = [request.method, path, "&".join(pairs), headers, names, hashlib.sha256(request.body).hexdigest()]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


@pytest.fixture
def aws(monkeypatch, tmp_path):
    """An environment in which botocore finds nothing but what a test sets."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        (tmp_path / name).touch()
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return monkeypatch


def test_every_request_is_signed_for_aws(relay, aws):
    aws.setenv("AWS_ACCESS_KEY_ID", "MADEUP")
    aws.setenv("AWS_SECRET_ACCESS_KEY", "made-up-secret")
    aws.setenv("AWS_SESSION_TOKEN", "made-up-token")
    use(f"{relay.url}?aws_region=eu-west-1").drop()
    assert {request.method for request in relay.requests} == {"GET", "PUT", "POST", "DELETE"}
    for request in relay.requests:
        assert request.headers["authorization"].endswith(signature(request, "made-up-secret"))
        assert "/eu-west-1/es/aws4_request" in request.headers["authorization"]
        assert request.headers["x-amz-security-token"] == "made-up-token"


def test_missing_aws_credentials_are_named(relay, aws):
    with pytest.raises(TwinseekError, match="no AWS credentials"):
        Index(f"{relay.url}?aws_region=eu-west-1", model=None)
    assert relay.requests == []
