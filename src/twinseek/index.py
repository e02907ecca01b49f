"""`Index`: the one object that users hold. It wires the parts together."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from . import filters, telemetry
from .documents import Document, as_ids
from .errors import InvalidInput, OutOfScope
from .filters import Filter, Where
from .ingest.pipeline import Writer
from .ingest.preparation import Entry
from .ingest.staging import StagedVectors
from .models import Reranker
from .models.binding import BoundModel, Model
from .progress import Progress, silent
from .retrieval.fusion import Fusion
from .retrieval.hits import Hits
from .retrieval.options import RERANK_DEPTH, Options
from .settings import Unset, check_settings, initial_settings
from .stores.locations import open_store
from .stores.protocol import Change

if TYPE_CHECKING:
    from .context.answering import Answer
    from .context.packing import Context
    from .evaluation.comparison import Evaluation
    from .evaluation.tuning import Tuning
    from .ingest.copying import CopyReport
    from .ingest.sync import SyncReport
    from .retrieval.explanation import Explanation
    from .retrieval.searcher import Searcher


class Index:
    """Documents, searched by keywords and by vectors at once. Threads may share one, and processes a location.

    `location` is a folder, or a postgresql:// or opensearch:// URL. `model` is a hub name, a folder, an `Embedder`,
    or None for the caller's own vectors or none. It, `language` and `passage_size` (in tokens) are stored when the
    index is created. A writer waits up to `timeout` seconds for its turn.
    """

    def __init__(
        self,
        location: str | os.PathLike[str],
        *,
        model: Model | Unset = Unset.UNSET,
        language: str | None = None,
        passage_size: int | None = None,
        create: bool = True,
        timeout: float = 600,
    ) -> None:
        initial = (lambda: initial_settings(model, language, passage_size)) if create else None
        self.store = open_store(location, initial, timeout)
        self.scope: Filter | None = None
        try:
            with self.store.snapshot() as snapshot:
                settings = snapshot.settings
            check_settings(self.location, settings, language, passage_size)
            self.model = BoundModel(self.location, settings["model"])
            if not isinstance(model, Unset):
                self.model.accept(model)
        except BaseException:
            self.store.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Index({self.location!r})"

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        with self.store.snapshot() as snapshot:
            return snapshot.count(self.scope)

    @property
    def location(self) -> str:
        """Without any password."""
        return self.store.location

    @property
    def writer(self) -> Writer:
        return Writer(self.store, self.model, self.scope)

    @cached_property
    def searcher(self) -> "Searcher":
        from .retrieval.searcher import Searcher

        return Searcher(self.store, self.model, self.scope)

    def add(self, documents: Iterable[Document | Mapping[str, Any]], *, progress: Progress = silent) -> int:
        """Add documents, replacing any with the same id, all or nothing. Gives their number."""
        if isinstance(documents, str | bytes | Mapping) or not isinstance(documents, Iterable):
            raise InvalidInput(f"add takes a list of documents, not a {type(documents).__name__}; write [document]")
        total = len(documents) if isinstance(documents, Sized) else None
        return self.writer.write(map(Entry, documents), progress=progress, total=total).documents

    def sync(self, path: str | os.PathLike[str], **options: Any) -> "SyncReport":
        """Mirror a folder. docs/files.md describes the options."""
        from .ingest.sync import sync_folder

        return sync_folder(self._whole("sync").writer, path, **options)

    def delete(self, ids: Iterable[str] | None = None, *, where: Where | None = None) -> int:
        """Delete documents by id or by filter, and say how many there were."""
        if (ids is None) == (where is None):
            raise InvalidInput("delete takes either ids= or where=; to remove everything, use drop")
        if ids is not None:
            change = Change(delete_ids=as_ids(ids), within=self.scope)
        else:
            change = Change(delete_where=_narrowing(where, "delete"), within=self.scope)
        with telemetry.writing("delete") as operation:
            operation.note(deleted=(deleted := self.store.write(change)))
        return deleted

    def get(self, ids: Iterable[str]) -> list[Document]:
        """The documents that exist, in the order of their ids here."""
        ids = as_ids(ids)
        with self.store.snapshot() as snapshot:
            found = {record.id: record for record in snapshot.documents(ids) if record.passes(self.scope)}
        return [found[id].document() for id in ids if id in found]

    def search(
        self,
        query: str,
        k: int = 10,
        *,
        offset: int = 0,
        where: Where | None = None,
        mode: str = "hybrid",
        fusion: str | Fusion | None = None,
        alpha: float | None = None,
        depth: int | None = None,
        vector: ArrayLike | None = None,
        rerank: bool | str | Reranker | None = None,
        rerank_weight: float | None = None,
        rerank_depth: int = RERANK_DEPTH,
        per_document: int | None = None,
    ) -> Hits:
        """The best `k` passages after the first `offset`. docs/search.md describes each option."""
        options = Options(
            where=where,
            mode=mode,
            fusion=fusion,
            alpha=alpha,
            depth=depth,
            vector=vector,
            rerank=rerank,
            rerank_weight=rerank_weight,
            rerank_depth=rerank_depth,
            per_document=per_document,
        )
        return self.searcher.search(query, k, offset, options)

    def search_many(self, queries: Sequence[str], k: int = 10, *, offset: int = 0, **options: Any) -> list[Hits]:
        """`search` for each query, with the embedding done in batches. `vector=` takes a row for each query."""
        return self.searcher.search_many(queries, k, offset, Options(**options))

    async def asearch(self, query: str, k: int = 10, **options: Any) -> Hits:
        """`search` on a worker thread, so that the event loop goes on."""
        import asyncio

        return await asyncio.to_thread(self.search, query, k, **options)

    def context(
        self, query: str, max_tokens: int = 1500, count_tokens: Callable[[str], int] | None = None, **options: Any
    ) -> "Context":
        """The best evidence that fits a budget, as numbered sources for a prompt. See docs/context.md."""
        from .context.packing import build_context

        return build_context(self.searcher, query, max_tokens, count_tokens, **options)

    def ask(self, question: str, llm: Any = None, **options: Any) -> "Answer":
        """A language model's answer from `context`, with citations. See docs/context.md."""
        from .context.answering import ask

        return ask(self.searcher, question, llm, **options)

    def explain(self, query: str, id: str | None = None, **options: Any) -> "Explanation":
        """Why the hits rank as they do, or where the document `id` was lost. Takes the options of `search`."""
        from .retrieval.explanation import explain

        return explain(self.searcher, query, id, **options)

    def evaluate(self, queries: Any = None, qrels: Any = None, **options: Any) -> "Evaluation":
        """Compare the channels, fusions and reranking on judged queries. See docs/evaluation.md."""
        from .evaluation.comparison import evaluate

        return evaluate(self.searcher, queries, qrels, **options)

    def tune(self, queries: Any = None, qrels: Any = None, **options: Any) -> "Tuning":
        """Fit the ranking to judged queries, and keep the result if its gain is real. See docs/evaluation.md."""
        from .evaluation.tuning import tune

        return tune(self._whole("tune").searcher, queries, qrels, **options)

    def scoped(self, where: Where) -> "Index":
        """A view that can neither see nor change a document outside the filter. Closing it leaves the index open."""
        view = copy.copy(self)
        view.scope = filters.all_of(self.scope, _narrowing(where, "a scope"))
        vars(view).pop("searcher", None)
        return view

    def info(self) -> dict[str, Any]:
        """The number of documents, and the stored settings."""
        with self.store.snapshot() as snapshot:
            settings, documents = copy.deepcopy(snapshot.settings), snapshot.count(self.scope)
        model = settings["model"] or {}
        if precedents := (settings.get("tuned") or {}).get("precedents"):  # other people's queries are not shown
            precedents["queries"] = len(precedents["queries"])
        stored = {name: settings.get(name) for name in ("dimensions", "language", "passage_size", "tuned")}
        return {"documents": documents, "model": model.get("name"), "revision": model.get("revision"), **stored}

    def check(self, *, repair: bool = False) -> list[str]:
        """What is wrong with the index; an empty list if it is sound. `repair` first rebuilds all that is derived."""
        return self._whole("check").store.check(repair)

    def compact(self) -> None:
        """Merge all recent writes into the index's fast form, and erase deleted text."""
        with telemetry.writing("compact"):
            self._whole("compact").store.compact()
        StagedVectors(self.store.scratch).release(everything=True)

    def backup(self, target: str | os.PathLike[str]) -> None:
        """Copy the index as it is now into a new folder. Writers go on meanwhile."""
        from .stores.backup import back_up

        back_up(self._whole("backup").store, Path(target))

    def copy(
        self,
        target: str | os.PathLike[str],
        *,
        model: Model | Unset = Unset.UNSET,
        passage_size: int | None = None,
        **options: Any,
    ) -> "CopyReport":
        """Copy the index to any store, resuming and verifying. With `model=`, cut and embed it again.

        The other options are `language`, `update`, `timeout` and `progress`. See docs/stores.md.
        """
        from .ingest.copying import NewModel, copy_index

        store = self._whole("copy").store
        if isinstance(model, Unset):
            if passage_size is not None:
                raise InvalidInput("passages of another size need new vectors; give a model too")
            return copy_index(store, target, **options)
        return copy_index(store, target, new=NewModel(model, initial_settings(model, None, passage_size)), **options)

    def close(self) -> None:
        if self.scope is None:
            self.store.close()

    def drop(self) -> None:
        """Remove the index's own files or tables, and close it."""
        self._whole("drop").store.drop()

    def _whole(self, verb: str) -> Self:
        if self.scope is not None:
            raise OutOfScope(f"{verb} works on the whole index; call it there, not on a scoped view")
        return self


def _narrowing(where: Where | None, use: str) -> Filter:
    if (filter := filters.parse(where)) is None:
        raise InvalidInput(f"an empty filter matches everything, so {use} does not take it; name a field")
    return filter
