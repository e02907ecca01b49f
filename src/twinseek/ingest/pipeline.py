"""The writing side of an index: documents are prepared and staged, then committed at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import cast

from .. import telemetry
from ..documents import Document
from ..filters import Filter
from ..models.binding import BoundModel
from ..progress import Progress, silent
from ..runs import runs
from ..stores.protocol import Change, Load, Settings, Store
from ..stores.spool import Spool
from .preparation import Entry, Preparation, Written, checked

_BATCH_DOCUMENTS, _BATCH_CHARACTERS = 1024, 2_000_000


def batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    """Runs of `Document` entries that are small enough to hold in memory, and large enough to be worth a commit."""
    return runs(entries, _BATCH_DOCUMENTS, _BATCH_CHARACTERS, lambda entry: len(cast(Document, entry.document).text))


class Writer:
    def __init__(self, store: Store, model: BoundModel, scope: Filter | None, copying: bool = False) -> None:
        self.store, self.model, self.scope, self.copying = store, model, scope, copying
        self._load: Load | None = None
        self._committed = False

    @contextmanager
    def loading(self) -> Iterator[None]:
        """The commits within belong to one job, so the store does at their end what it need not do for each."""
        self._load, self._committed = Load(), False
        try:
            yield
        finally:
            self._load = None
        if self._committed:
            self.store.write(Change())

    def commit(self, change: Change) -> int:
        self._committed = True
        return self.store.write(replace(change, load=self._load))

    def write(
        self,
        entries: Iterable[Entry],
        *,
        delete_ids: Sequence[str] = (),
        revise: Callable[[Settings], Settings] | None = None,
        progress: Progress = silent,
        total: int | None = None,
    ) -> Written:
        """One commit: all of it or nothing. No lock is held until everything has been embedded."""
        total = len(entries) if isinstance(entries, Sized) else total
        preparation = Preparation(self.store, self.model, self.scope, self.copying)
        with telemetry.writing("write") as operation, closing(Spool(self.store.scratch)) as spool:
            for batch in batches(checked(entries)):
                spool.append(preparation.batch(batch, lambda done: progress("documents", done, total)))
            fingerprint = self.model.fingerprint() if preparation.is_first else {}

            def settle(settings: Settings) -> Settings:
                settings = preparation.settle(settings)
                if fingerprint:
                    settings["model"] = fingerprint | settings["model"]
                return revise(settings) if revise else settings

            written = preparation.written
            if written.documents or delete_ids or revise:
                change = Change(delete_ids, None, spool, self.scope, settle if revise or preparation.is_first else None)
                written.deleted = self.commit(change)
            operation.note(**vars(written))
        preparation.staged.release()
        return written
