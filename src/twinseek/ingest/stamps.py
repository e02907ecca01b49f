"""What sync remembers of a file, to tell whether it has changed without reading it."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

from ..errors import InvalidInput
from .loading import load

_SECOND = 10**9


class Stamp(NamedTuple):
    recipe: str  # stands for all else that went into the document: the readers' version and the caller's metadata
    size: int
    modified: int
    changed: int  # the inode's time, which also moves when an edit restores `modified`; 0 if it proves nothing
    digest: str

    def __str__(self) -> str:
        return " ".join(map(str, self))

    @classmethod
    def parse(cls, stored: str) -> "Stamp":
        recipe, size, modified, changed, digest = stored.split()
        return cls(recipe, int(size), int(modified), int(changed), digest)

    @classmethod
    def read(cls, file: Path, status: os.stat_result, recipe: str) -> tuple["Stamp", bytes]:
        """The file's stamp and bytes. `status` was taken before, so an edit in between shows on the next sync."""
        tick = _SECOND // 50 if status.st_mtime_ns % _SECOND or status.st_ctime_ns % _SECOND else 2 * _SECOND
        settled = time.time_ns() - status.st_ctime_ns > tick  # or else another edit could get the same times
        data = load(file)
        changed = status.st_ctime_ns if settled else 0
        return cls(recipe, status.st_size, status.st_mtime_ns, changed, xxh3_128_hexdigest(data)), data

    def holds(self, root: Path, path: str, status: os.stat_result, recipe: str) -> bool:
        """Whether the stored document is still that of the file."""
        if (self.recipe, self.size, self.modified) != (recipe, status.st_size, status.st_mtime_ns):
            return False
        return self.changed == status.st_ctime_ns != 0 or self.has_content_of(root / path)

    def has_content_of(self, file: Path) -> bool:
        try:
            return xxh3_128_hexdigest(load(file)) == self.digest
        except InvalidInput:
            return False
