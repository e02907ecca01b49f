import pytest

from tests.stores.opensearch.relay import Relay
from twinseek import Index
from twinseek.stores.opensearch import cluster


@pytest.fixture
def store():
    return "opensearch"


@pytest.fixture
def relay(location):
    with Relay(location) as relay:
        yield relay


@pytest.fixture
def relayed(relay):
    """A new index that is reached through the relay."""
    with Index(relay.url, model=None, passage_size=32) as index:
        yield index


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.1)
