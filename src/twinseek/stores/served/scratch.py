"""Where writes to a server are staged."""

from pathlib import Path

from platformdirs import user_cache_path
from xxhash import xxh3_128_hexdigest


def scratch_folder(location: str) -> Path:
    """A `Store.scratch` for a location without secrets. Every process gets the same, so a retry finds its vectors."""
    return user_cache_path("twinseek") / "staging" / xxh3_128_hexdigest(location.encode())
