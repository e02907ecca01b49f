"""A consistent copy of any index, as an embedded one."""

from contextlib import closing
from pathlib import Path

from ..errors import InvalidInput, StoreError
from .embedded.store import EmbeddedStore
from .protocol import Change, Store


def back_up(store: Store, target: Path) -> None:
    if "://" in str(target) or ":/" in str(target)[2:]:
        raise InvalidInput("a backup goes to a folder; to move an index to a server, use copy")
    target = target.expanduser()
    try:
        target.mkdir(parents=True, exist_ok=True)
        if any(target.iterdir()):
            raise InvalidInput(f"{target} is not empty; give the backup a new folder")
    except OSError as error:
        raise StoreError(f"cannot keep a backup in {target}: {error.strerror}") from error
    if isinstance(store, EmbeddedStore):
        store.backup(target)
        return
    with store.snapshot() as snapshot, closing(EmbeddedStore(str(target), lambda: snapshot.settings, 0)) as copy:
        try:
            copy.write(Change(batches=snapshot.scan()))
        except BaseException:
            copy.drop()
            raise
