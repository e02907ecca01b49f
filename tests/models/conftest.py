import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.models.mock import Mock
from twinseek.models import loading
from twinseek.models.int8 import cache


@pytest.fixture
def weight_cache(tmp_path, monkeypatch):
    """An empty cache of quantised weights, and no model loaded."""
    monkeypatch.setattr(cache, "user_cache_path", lambda name: tmp_path / "cache" / name)
    monkeypatch.setattr(loading, "_loaded", {})
    return tmp_path / "cache" / "twinseek" / "models"


@pytest.fixture
def python():
    """Runs Python in a new process, with further variables, and gives what it printed."""

    def python(*arguments, **variables):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            cwd=Path(__file__).parents[2],
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python


@pytest.fixture
def mock():
    with Mock() as server:
        yield server
        server.shutdown()
