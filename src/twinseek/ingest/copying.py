"""Copy an index to any store, as it is or with a new model.

Source and target are read side by side in the order of their ids, and only what differs is written. So the same pass
copies, resumes, catches up with the source's writers and, when it finds nothing to do, verifies.
"""

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from ..analysis.analyzer import ANALYZER_VERSION, language_code
from ..errors import InvalidInput, SettingsMismatch, StoreError
from ..models.binding import BoundModel, Model
from ..passages import Section
from ..progress import Progress, silent
from ..runs import runs
from ..stores.locations import open_store
from ..stores.protocol import COPYING, Change, Settings, Snapshot, Store
from ..stores.records import Batch, DocumentRecord, PassageRecord, batch_of, decode_passage
from .pipeline import Writer
from .preparation import Entry

_MOST_PASSES = 3  # a source that is written to all the time is never caught up with
_COMMIT, _EMBEDDED_COMMIT = 25_000, 250  # documents; a commit also ends after this many times _CHARACTERS_EACH
_CHARACTERS_EACH = 2000


class NewModel(NamedTuple):
    model: Model
    settings: Settings  # those of a new index with this model


@dataclass(slots=True)
class CopyReport:
    target: str  # without any password
    documents: int = 0  # that the target now holds
    written: int = 0  # by this run
    deleted: int = 0  # from the target, because the source lacks them
    embedded: int = 0  # passages
    behind: bool = False  # the source was changed during the last pass, and the target holds it as it was before
    tuning_dropped: bool = False  # it was fitted to the old model

    def __str__(self) -> str:
        parts = [f"{self.documents:,} documents, verified", f"{self.written:,} written"]
        parts += [f"{self.deleted:,} deleted"] * bool(self.deleted)
        parts += [f"{self.embedded:,} passages embedded"] * bool(self.embedded)
        return f"{self.target}: {'; '.join(parts)}"


class _Stored(NamedTuple):
    """One document as a store holds it."""

    record: DocumentRecord
    passages: list[PassageRecord]
    vectors: bytes


_Difference = tuple[str, _Stored | None]  # an id, and what the source holds under it


def copy_index(
    source: Store,
    target: str | os.PathLike[str],
    *,
    new: NewModel | None = None,
    language: str | None = None,
    update: bool = False,
    timeout: float = 600,
    progress: Progress = silent,
) -> CopyReport:
    """Make the index at `target` equal to the source. One with documents of its own is changed only with `update`."""
    with source.snapshot() as snapshot:
        if snapshot.settings.get(COPYING):
            raise InvalidInput(f"{source.location} is itself an unfinished copy; finish that one first")
        chosen = {"language": language_code(language) if language else snapshot.settings["language"]}
        wanted = {key: value for key, value in snapshot.settings.items() if not (new and key == "tuned")}
        wanted |= (new.settings if new else {}) | chosen | {"analyzer": ANALYZER_VERSION}
        tuned = bool(snapshot.settings.get("tuned"))
    with closing(open_store(target, lambda: wanted | {COPYING: True}, timeout)) as store:
        copy = _Copy(store, wanted, new, progress)
        copy.report.tuning_dropped = tuned and bool(new) and not copy.settings.get("tuned")
        was_empty = not copy.report.documents
        if copy.settings.get(COPYING) or update or was_empty:
            copy.run(source)
        else:
            copy.require_equal(source)
        # What this run derived was made by the code that would check it. What it found there was not.
        if faults := [] if was_empty else store.check():
            raise StoreError(f"the copy at {store.location} is not sound ({faults[0]}); run check there with repair")
        return copy.report


class _Copy:
    def __init__(self, target: Store, wanted: Settings, new: NewModel | None, progress: Progress) -> None:
        self._target, self._language, self._new, self._progress = target, wanted["language"], new, progress
        with target.snapshot() as snapshot:
            self.settings, self.report = snapshot.settings, CopyReport(target.location, snapshot.count())
        _require_alike(target.location, self.settings, wanted, embeds=bool(new))
        self._writer = Writer(target, BoundModel(target.location, self.settings["model"]), None, copying=True)
        if new:
            self._writer.model.accept(new.model)

    def run(self, source: Store) -> None:
        with self._writer.loading():
            self._catch_up(source)
        self._writer.commit(Change(revise=lambda held: {key: held[key] for key in held if key != COPYING}))

    def _catch_up(self, source: Store) -> None:
        if not self.report.documents:
            self._writer.commit(Change(revise=lambda held: held | {COPYING: True}))
        for number in count(1):
            with source.snapshot() as snapshot:
                changed = self._pass(snapshot)
                if changed and number < _MOST_PASSES:
                    continue
                if changed and (left := self._first_difference(snapshot)) is not None:
                    raise StoreError(
                        f"{self._target.location} still differs from the source at {left!r:.60}; "
                        "stop whatever else writes to it, and run copy again"
                    )
                self.report.documents, self.report.behind = snapshot.count(), changed
                return

    def require_equal(self, source: Store) -> None:
        with source.snapshot() as snapshot:
            if self._revised(self.settings, snapshot) != self.settings or self._first_difference(snapshot) is not None:
                raise InvalidInput(
                    f"{self._target.location} is an index that differs from the source; give a new location, or add "
                    "--update (update=True) to make it equal, which discards whatever was written to it alone"
                )

    def _pass(self, snapshot: Snapshot) -> bool:
        """Write what differs, and say whether anything did."""
        self._writer.commit(Change(revise=lambda held: self._revised(held, snapshot)))
        changed, extra = False, []
        most = _EMBEDDED_COMMIT if self._new else _COMMIT
        differences = self._differences(snapshot)
        for run in runs(differences, most, most * _CHARACTERS_EACH, lambda each: each[1].record.size if each[1] else 0):
            extra += [id for id, document in run if document is None]
            self._write([document for _, document in run if document])
            changed = True
        if extra:  # last, so that a renamed document still finds its vectors
            self.report.deleted += self._writer.commit(Change(delete_ids=extra))
        return changed

    def _write(self, documents: list[_Stored]) -> None:
        if self._new:
            self.report.embedded += self._writer.write(map(_entry, documents)).embedded
        elif documents:
            passages = [passage for document in documents for passage in document.passages]
            packed = b"".join([document.vectors for document in documents])
            self._writer.commit(Change(batches=[batch_of([each.record for each in documents], passages, packed)]))
        self.report.written += len(documents)

    def _revised(self, held: Settings, snapshot: Snapshot) -> Settings:
        """The source's settings, but for those that belong to the target."""
        own = {COPYING, "analyzer", *([*self._new.settings, "tuned"] if self._new else [])}
        carried = {key: value for key, value in snapshot.settings.items() if key not in own}
        return carried | {key: value for key, value in held.items() if key in own} | {"language": self._language}

    def _first_difference(self, snapshot: Snapshot) -> str | None:
        with closing(self._differences(snapshot)) as differences:
            return next((id for id, _ in differences), None)

    def _differences(self, snapshot: Snapshot) -> Generator[_Difference, None, None]:
        """In the order of the ids. Code points sort as UTF-8 does."""
        total = snapshot.count()
        with closing(self._held()) as copies:
            held = next(copies, None)
            for done, document in enumerate(_documents(snapshot.scan()), 1):
                id = document.record.id
                while held and held.record.id < id:
                    yield held.record.id, None
                    held = next(copies, None)
                if not (held and self._same(held, document)):
                    yield id, document
                if held and held.record.id == id:
                    held = next(copies, None)
                if done % 100 == 0 or done == total:
                    self._progress("documents", done, total)
            while held:
                yield held.record.id, None
                held = next(copies, None)

    def _held(self) -> Generator[_Stored, None, None]:
        """Its snapshot ends with its last document, and so does not hold back the target's clean-up during a copy."""
        with self._target.snapshot() as snapshot:
            yield from _documents(snapshot.scan())

    def _same(self, held: _Stored, document: _Stored) -> bool:
        if self._new:  # it is cut and embedded in its own way
            return held.record._replace(passages=0) == document.record._replace(passages=0)
        return held == document


def _require_alike(location: str, held: Settings, wanted: Settings, embeds: bool) -> None:
    def traits(settings: Settings) -> Settings:
        model = settings["model"] or {}
        named = {"the model": model.get("name"), "the model's revision": model.get("revision")}
        return named | {key: settings[key] for key in ("language", "passage_size", "dimensions")}

    for (name, has), wants in zip(traits(held).items(), traits(wanted).values(), strict=True):
        if has != wants and not (name == "dimensions" and (has is None or embeds)):
            raise SettingsMismatch(
                f"{location} is an index with {name} {has!r}, and this copy has {wants!r}; "
                "repeat the options of the copy that made it, or give a new location"
            )


def _documents(scan: Iterable[Batch]) -> Iterator[_Stored]:
    for batch in scan:
        for record, own in batch.by_document():
            yield _Stored(record, batch.passages[own], b"" if batch.vectors is None else batch.vectors[own].tobytes())


def _entry(stored: _Stored) -> Entry:
    """A document to cut and embed again. What its file's reader found lives on in the citations of its passages."""
    record, document = stored.record, stored.record.document()
    passages = [decode_passage(record.title, text or "", layout) for text, layout, _ in stored.passages]
    document.sections = tuple(
        Section(passage.start, passage.start + len(passage.text), passage.citation, passage.names)
        for passage in passages
        if passage.citation and passage.text
    )
    return Entry(document, record.source, record.stamp)
