"""The only door to a session's entries."""

import dataclasses
import uuid
from collections.abc import Sequence

from knowledge import reading
from knowledge.corpora import NO_VECTORS, OWN_VECTORS, Place
from knowledge.indexing import configured_model, index_entries
from knowledge.search import searching
from knowledge.search.mirror.cache import forget_on_commit
from knowledge.writing import write_entries
from vendostore.contract import codec
from vendostore.contract import knowledge as contract
from vendostore.contract.entries import ALL_KEYS, CheckedEntry, check_entries, check_entry, check_search
from vendostore.contract.errors import EmbeddingModelMismatch, NotFound
from vendostore.contract.fields import check_batch, check_id, check_int
from vendostore.contract.filters import Filter
from vendostore.contract.knowledge import (
    Artifact,
    CallOptions,
    Entry,
    Folder,
    Hit,
    Metadata,
    NewEntry,
    ScanOrder,
    SearchMode,
    WrittenEntry,
)
from vendostore.contract.values import Page
from vendostore.core.auth.principals import Store, operation
from vendostore.core.conf import conf
from vendostore.core.db import atomic, rows
from vendostore.core.db.revisions import check_expected, require_revision
from vendostore.core.sessions import SessionStore, lock_session

_REMOVE = "SELECT vendostore_remove_entries(%(shard)s, %(subject)s, %(name)s, %(entry_id)s)"
_REFRESH = "SELECT vendostore_refresh_entries(%(shard)s, %(subject)s, %(name)s, %(ids)s::text[])"


class KnowledgeStore(Store, contract.Knowledge):
    """A write with a `request_key` takes effect once, however often REST passes it on."""

    @property
    def semantic_recall_capable(self) -> bool:
        return configured_model() != NO_VECTORS

    @operation("write")
    def put_many(
        self,
        session_id: str,
        entries: Sequence[NewEntry],
        *,
        options: CallOptions | None = None,
        request_key: str | None = None,
    ) -> list[WrittenEntry]:
        place = self._place(session_id)
        seed = uuid.uuid4().hex
        checked = check_entries(entries, conf(), seed, ALL_KEYS)
        if not checked:
            return []
        index = index_entries(self.subject, checked, "entries", options)
        first_seed, revisions = write_entries(place, checked, index, request_key=request_key, seed=seed)
        if first_seed != seed:
            checked = check_entries(entries, conf(), first_seed, ALL_KEYS)
        return [
            WrittenEntry(id=entry.id, revision=revision)
            for entry, revision in zip(checked, revisions, strict=True)
        ]

    @operation("write")
    def update(
        self,
        session_id: str,
        entry_id: str,
        content: str,
        metadata: Metadata | None = None,
        *,
        embedding: Sequence[float] | None = None,
        index: bool | None = None,
        expected_revision: int | None = None,
        options: CallOptions | None = None,
    ) -> Entry:
        if metadata is None:
            # The reply shows the metadata that was kept.
            self.principal.require("read")
        place, expected = self._place(session_id), check_expected(expected_revision)
        check_id(entry_id, "entry_id")
        revision, indexed = reading.by_id(place, entry_id, "revision, indexed") or (None, True)
        given = {"id": entry_id, "content": content, "metadata": metadata, "embedding": embedding}
        entry = check_entry({**given, "index": indexed if index is None else index}, "", conf())
        # Checked again under the lock. This one saves embedding for a write that cannot land.
        require_revision(revision, expected)
        while not (written := self._edit(place, entry, metadata is None, expected, options)):
            pass
        return written if "read" in self.principal.scopes else dataclasses.replace(written, payload=None)

    @operation("write")
    def refresh(self, session_id: str, ids: Sequence[str]) -> None:
        checked = [check_id(id, f"ids[{at}]") for at, id in enumerate(check_batch(ids, "ids", conf()))]
        rows(_REFRESH, {**self._place(session_id).params(), "ids": checked})

    @operation("write")
    def delete(self, session_id: str, entry_id: str) -> None:
        rows(_REMOVE, {**self._place(session_id).params(), "entry_id": check_id(entry_id, "entry_id")})

    @operation("write")
    def delete_session(self, session_id: str) -> None:
        place = self._place(session_id)
        rows(_REMOVE, {**place.params(), "entry_id": None})
        forget_on_commit(lambda held: held == place)

    @operation("read")
    def semantic_query(
        self,
        session_id: str,
        query: str | None = None,
        k: int = 10,
        filter: Filter | None = None,
        *,
        embedding: Sequence[float] | None = None,
        mode: SearchMode | None = None,
        min_score: float | None = None,
        options: CallOptions | None = None,
    ) -> list[Hit]:
        request = check_search(query, k, filter, embedding, mode, min_score, conf())
        found = searching.search(self._place(session_id), request, options)
        decoded = codec.decode_all([each.entry.metadata for each in found])
        return [
            Hit(
                id=entry.id,
                content=entry.content,
                metadata=metadata,
                revision=entry.revision,
                created_at=entry.created_at,
                updated_at=entry.updated_at,
                ttl_seconds=entry.ttl_seconds,
                payload=None if entry.payload is None else codec.decode(entry.payload),
                score=score,
                passage=entry.content[start:stop],
            )
            for (entry, start, stop, score), metadata in zip(found, decoded, strict=True)
        ]

    @operation("read")
    def warm(self, session_id: str) -> None:
        searching.warm(self._place(session_id))

    @operation("read")
    def get(self, session_id: str, entry_id: str) -> Entry | None:
        place = self._place(session_id)
        return reading.as_entry(reading.by_id(place, check_id(entry_id, "entry_id"), reading.WHOLE))

    @operation("read")
    def scan(
        self,
        session_id: str,
        filter: Filter | None = None,
        *,
        prefix: str = "",
        order: ScanOrder = "oldest",
        limit: int | None = None,
    ) -> list[Entry]:
        count = None if limit is None else check_int(limit, "limit", 1)
        return reading.list_entries(self._place(session_id), filter, prefix, order, count).items

    @operation("read")
    def page_of_entries(
        self,
        session_id: str,
        filter: Filter | None = None,
        *,
        prefix: str = "",
        order: ScanOrder = "oldest",
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Entry]:
        """`scan`, a page at a time."""
        return reading.list_entries(self._place(session_id), filter, prefix, order, (limit, cursor))

    @operation("read")
    def list_folders(self, session_id: str, *, prefix: str = "") -> list[Folder]:
        return reading.list_folders(self._place(session_id), prefix, None).items

    @operation("read")
    def page_of_folders(
        self, session_id: str, *, prefix: str = "", limit: int | None = None, cursor: str | None = None
    ) -> Page[Folder]:
        """`list_folders`, a page at a time."""
        return reading.list_folders(self._place(session_id), prefix, (limit, cursor))

    @operation("read")
    def get_artifact(self, session_id: str, identity_key: str) -> Entry | None:
        return reading.as_entry(reading.by_identity(self._place(session_id), identity_key, reading.WHOLE))

    @operation("read")
    def has_artifact(self, session_id: str, identity_key: str) -> bool:
        return reading.by_identity(self._place(session_id), identity_key, "id") is not None

    @operation("read")
    def list_artifacts(self, session_id: str) -> list[Artifact]:
        return reading.list_artifacts(self._place(session_id), None).items

    @operation("read")
    def page_of_artifacts(
        self, session_id: str, *, limit: int | None = None, cursor: str | None = None
    ) -> Page[Artifact]:
        """`list_artifacts`, a page at a time."""
        return reading.list_artifacts(self._place(session_id), (limit, cursor))

    @operation("read")
    def fingerprint(self, session_id: str) -> str:
        session = SessionStore(self.principal).get(session_id)
        return "" if session is None else session.fingerprint

    def _edit(
        self,
        place: Place,
        entry: CheckedEntry,
        keep_metadata: bool,
        expected: int | None,
        options: CallOptions | None,
    ) -> Entry | None:
        """None if it was to keep the entry's own vector, and another write came between."""
        own = reading.own_vector(place, entry.id) if entry.index and entry.vector is None else None
        if own:
            if own.content != entry.content:
                raise EmbeddingModelMismatch(
                    f"The entry {entry.id!r} has a vector of your own, which would not fit new content. "
                    "Pass the new content's embedding.",
                    model=OWN_VECTORS,
                    width=len(own.vector),
                )
            entry = dataclasses.replace(entry, vector=own.vector)
        passages = index_entries(self.subject, [entry], "content", options)
        with atomic():
            lock_session(self.subject, place.name)
            stored = reading.by_id(place, entry.id, "revision, metadata, payload, ttl_seconds")
            revision, kept, payload, ttl_seconds = stored or (None, "{}", None, None)
            require_revision(revision, expected)
            if own and own.revision != revision:
                return None
            entry = dataclasses.replace(entry, payload=payload, ttl_seconds=ttl_seconds)
            if keep_metadata:
                entry = dataclasses.replace(
                    entry, metadata=kept, identity_key=codec.decode(kept).get("identity_key")
                )
            write_entries(place, [entry], passages)
            written = reading.as_entry(reading.by_id(place, entry.id, reading.WHOLE))
            if written is None:
                raise NotFound("The entry or its session expired during the write.")
            return written

    def _place(self, session_id: str) -> Place:
        return Place(self.subject, "session", check_id(session_id, "session_id"))
