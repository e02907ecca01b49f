"""Quantised weights on disk, memory-mapped, so that a new process starts at once and processes share them."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from platformdirs import user_cache_path
from xxhash import xxh3_64_digest


def aligned(size: int) -> np.ndarray:
    """Zero bytes that start on a cache line."""
    spare = np.zeros(size + 64, np.uint8)
    return spare[-spare.ctypes.data % 64 :][:size]


def cached_bytes(key: str, version: int, size: int, fill: Callable[[np.ndarray], None]) -> np.ndarray:
    """`size` aligned bytes: those stored under `key` if sound and of this version, else what `fill` writes."""
    path = user_cache_path("twinseek") / "models" / key
    with suppress(OSError, ValueError):
        stored = np.asarray(np.memmap(path, mode="c"))  # a read-only array would be a second type to compile for
        if stored[size:].tobytes() == xxh3_64_digest(stored[:size].data, version):
            return stored[:size]
    content = aligned(size)
    fill(content)
    with suppress(OSError):  # without a writable cache, each process quantises for itself
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            with Path(folder, key).open("wb") as file:
                file.writelines([content.data, xxh3_64_digest(content.data, version)])
            os.replace(file.name, path)  # noqa: PTH105
    return content
