"""Fixtures for every test. Each index that a test opens through `new_index` is checked when the test ends."""

import os
import signal
import uuid
from contextlib import suppress

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from twinseek import Index
from twinseek.cli import twinseek
from twinseek.errors import IndexNotFound

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
# Each variable holds a location, with {} where the name of the index goes. `make test` sets them.
SERVERS = {"postgres": "TWINSEEK_TEST_POSTGRES", "opensearch": "TWINSEEK_TEST_OPENSEARCH"}

# The frameworks that the adapters serve report usage unless told not to.
os.environ.update(HAYSTACK_TELEMETRY_ENABLED="false", LANGSMITH_TRACING="false", LANGSMITH_TRACING_V2="false")

# A background job starts with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def server(store):
    """The location template of a server store. Without one the test is skipped, or fails where none may be."""
    if template := os.environ.get(SERVERS[store]):
        return template
    (pytest.fail if os.environ.get("TWINSEEK_TEST_SKIP_NOTHING") else pytest.skip)(f"{SERVERS[store]} is not set")


@pytest.fixture(params=["embedded", *SERVERS])
def every_store(request):
    """Ask for this to run a test on each store. `location` and `new_index` follow it."""
    return request.param


@pytest.fixture
def store(request):
    return request.getfixturevalue("every_store") if "every_store" in request.fixturenames else "embedded"


@pytest.fixture
def new_location(store, tmp_path):
    """Gives unused locations. What stands in them at the end must be sound, and is dropped."""
    made = []

    def new_location(store=store):
        template = str(tmp_path / "{}") if store == "embedded" else server(store)
        made.append(template.replace("{}", f"test_{uuid.uuid4().hex[:16]}"))
        return made[-1]

    yield new_location
    faults = []
    for location in made:
        with suppress(IndexNotFound):
            index = Index(location, create=False)
            faults += index.check()
            index.drop()
    assert faults == []


@pytest.fixture
def location(new_location):
    return new_location()


@pytest.fixture
def new_index(new_location):
    """Gives new indexes, with no model unless one is named."""
    opened = []

    def new_index(documents=(), model=None, **options):
        opened.append(Index(new_location(), model=model, **options))
        opened[-1].add(documents)
        return opened[-1]

    yield new_index
    for index in opened:
        index.close()


@pytest.fixture
def cli():
    """Runs a command in this process, checks its exit status, and gives click's result."""

    def cli(*arguments, status=0, **options):
        result = CliRunner().invoke(twinseek, list(map(str, arguments)), catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return result

    return cli
