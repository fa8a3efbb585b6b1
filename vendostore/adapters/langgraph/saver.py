"""LangGraph's checkpointer, over any store."""

import contextlib
import copy
import itertools
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.serde.types import _Transcript, _TranscriptRef

from vendostore.adapters.langgraph.blobs import is_about_a_blob
from vendostore.adapters.langgraph.cache import ThreadCache
from vendostore.adapters.langgraph.known_thread import KnownThread
from vendostore.adapters.langgraph.places import LABEL, Place, Places
from vendostore.adapters.langgraph.saving import Saving
from vendostore.adapters.langgraph.subjects import SubjectFrom
from vendostore.contract.checkpoints import SavedCheckpoint
from vendostore.contract.errors import NotFound, invalid
from vendostore.contract.fields import check_choice, check_int, check_ttl
from vendostore.contract.limits import MIB
from vendostore.contract.store import Vendostore
from vendostore.contract.twins import in_thread, twin

Result = TypeVar("Result")

_PAGE_ITEMS = 100


class VendostoreSaver(BaseCheckpointSaver[Any]):
    """Keeps a graph's checkpoints, and shows its conversation as an ordinary thread.

    `subject_from` is the key of `configurable` that names each run's user, or a function of the config.
    A new thread expires `ttl_seconds` after its last checkpoint. `messages_key` is the channel that the
    thread shows. That copy is in the clear, so any serializer but LangGraph's own needs `show_messages=True`.
    """

    def __init__(
        self,
        store: Vendostore,
        *,
        subject_from: SubjectFrom = None,
        serde: SerializerProtocol | None = None,
        ttl_seconds: float | None = None,
        messages_key: str = "messages",
        show_messages: bool | None = None,
        cache_bytes: int = 64 * MIB,
    ) -> None:
        super().__init__(serde=serde)
        self.places = Places(store, subject_from)
        self._ttl_seconds = None if ttl_seconds is None else check_ttl(ttl_seconds)
        self.messages_key, self._show_messages = messages_key, show_messages
        self._cache = ThreadCache(check_int(cache_bytes, "cache_bytes"))
        self._allowlist: frozenset[tuple[str, ...]] = frozenset()

    @property
    def shows_messages(self) -> bool:
        return type(self.serde) is JsonPlusSerializer if self._show_messages is None else self._show_messages

    def as_subject(self, subject: str) -> Self:
        """This saver for one subject, as for the methods that take no config. It shares the cache."""
        saver = copy.copy(self)
        saver.places = self.places.as_subject(subject)
        return saver

    def thread_id_of(self, config: RunnableConfig) -> str:
        """The id under which `store.threads` knows the config's thread, whether or not it exists yet."""
        return self.places.of(config).id

    def with_allowlist(self, extra_allowlist: Collection[tuple[str, ...]]) -> Self:
        saver = cast(Self, super().with_allowlist(extra_allowlist))
        if saver is not self:
            # What one allowlist let through must not reach a graph that has another.
            saver._allowlist = self._allowlist.union(extra_allowlist)
        return saver

    def get_next_version(self, current: Any, channel: None) -> Any:
        if isinstance(current, str):
            # The thread came from a saver whose versions are compared as text.
            return f"{int(current.partition('.')[0]) + 1:032}.0"
        return (current or 0) + 1

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        place = self.places.of(config)

        def read(thread: KnownThread) -> CheckpointTuple | None:
            saved = thread.find(*_position(config))
            if saved is None and _position(config) == ("", None):
                # A new conversation starts, perhaps where one was deleted.
                self._cache.forget((place.id, self._allowlist))
            return _as_tuple(place, saved, thread) if saved else None

        return self._with_thread(place, read)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        given = (config or {}).get("configurable") or {}
        places = self.places.every(config) if given.get("thread_id") is None else [self.places.of(config)]
        query = {
            "namespace": given.get("checkpoint_ns"),
            "id": given.get("checkpoint_id") or None,
            "before": _position(before)[1] if before else None,
        }
        size = _PAGE_ITEMS if filter or limit is None else min(limit, _PAGE_ITEMS)
        found = (each for place in places for each in self._list(place, query, size, filter or {}))
        yield from itertools.islice(found, None if limit is None else max(limit, 0))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        place, (namespace, parent_id) = self.places.of(config), _position(config)
        metadata = get_checkpoint_metadata(config, metadata)

        def save(thread: KnownThread) -> None:
            encoded = thread.encode(namespace, parent_id, checkpoint, metadata, new_versions)
            self._saving(place, thread).save_checkpoint(encoded)

        self._with_thread(place, save)
        return place.config(namespace, checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        place, namespace, id = (
            self.places.of(config),
            _position(config)[0],
            config["configurable"]["checkpoint_id"],
        )

        def save(thread: KnownThread) -> None:
            self._saving(place, thread).save_writes(
                thread.encode_writes(namespace, id, writes, task_id, task_path)
            )

        self._with_thread(place, save)

    def get_transcript(self, *, config: RunnableConfig, ref: _TranscriptRef) -> _Transcript:
        namespace = _position(config)[0]
        return self._with_thread(
            self.places.of(config), lambda thread: thread.transcripts(namespace).read(ref)
        )

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        def read(thread: KnownThread) -> Mapping[str, DeltaChannelHistory]:
            namespace, id = _position(config)
            if id is None and (latest := thread.find(namespace, None)):
                id = latest["id"]
            return (
                thread.history(namespace, id, channels) if id else {name: {"writes": []} for name in channels}
            )

        return self._with_thread(self.places.of(config), read)

    def delete_thread(self, thread_id: str) -> None:
        """Remove the thread with its checkpoints, its messages and its open questions."""
        place = self.places.named(thread_id)
        place.store.threads.delete(place.id)

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Raises `NotFound` without a source, and `AlreadyExists` if the target is in use."""
        source, target = self.places.named(source_thread_id), self.places.named(target_thread_id)
        source.store.checkpoints.copy(source.id, target.id, {LABEL: target.name})

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """What a `DeltaChannel` still needs of the older checkpoints stays, unlisted."""
        check_choice(strategy, "strategy", ("keep_latest", "delete"))
        for place in map(self.places.named, _several(thread_ids, "thread_ids")):
            if strategy == "delete":
                self.delete_thread(place.name)
            else:
                place.store.checkpoints.prune(place.id)

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """What a `DeltaChannel` still needs of these runs' checkpoints stays, unlisted."""
        store = self.places.named("").store
        for id in store.checkpoints.delete_runs([str(each) for each in _several(run_ids, "run_ids")]):
            if self.shows_messages and (place := self.places.behind(id)):
                if not store.checkpoints.list(id, "", limit=1).items:
                    store.threads.clear(id)
                self._with_thread(place, lambda thread: self._saving(place, thread).show_latest())

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        found = self.list(config, filter=filter, before=before, limit=limit)
        while each := await in_thread(lambda: next(found, None)):
            yield each

    aget_tuple = twin(BaseCheckpointSaver.get_tuple)
    aput = twin(BaseCheckpointSaver.put)
    aput_writes = twin(BaseCheckpointSaver.put_writes)
    aget_transcript = twin(BaseCheckpointSaver.get_transcript)
    aget_delta_channel_history = twin(BaseCheckpointSaver.get_delta_channel_history)
    adelete_thread = twin(BaseCheckpointSaver.delete_thread)
    acopy_thread = twin(BaseCheckpointSaver.copy_thread)
    aprune = twin(BaseCheckpointSaver.prune)
    adelete_for_runs = twin(BaseCheckpointSaver.delete_for_runs)

    def _list(
        self, place: Place, query: Mapping[str, Any], size: int, filter: Mapping[str, Any]
    ) -> Iterator[CheckpointTuple]:
        cursor, size = None, min(size, self.places.limits(place).max_page_items)
        while True:
            page = place.store.checkpoints.list(place.id, **query, limit=size, cursor=cursor)
            for saved in page.items:
                found = None
                # It may have been pruned since the page was read.
                with contextlib.suppress(NotFound), self._using(place) as thread:
                    # Metadata may be encrypted, so the store cannot filter on it.
                    metadata = thread.metadata(saved) if filter else {}
                    if all(metadata.get(key) == wanted for key, wanted in filter.items()):
                        found = _as_tuple(place, saved, thread)
                if found:
                    yield found
            if not (cursor := page.next_cursor):
                return

    def _using(self, place: Place) -> contextlib.AbstractContextManager[KnownThread]:
        key = place.id, self._allowlist
        return self._cache.using(key, lambda: KnownThread(place.store.checkpoints, place.id, self.serde))

    def _with_thread(self, place: Place, work: Callable[[KnownThread], Result]) -> Result:
        """If a blob has been deleted meanwhile, it starts again with nothing remembered."""
        try:
            with self._using(place) as thread:
                return work(thread)
        except NotFound as error:
            if not is_about_a_blob(error):
                raise
        with self._using(place) as thread:
            return work(thread)

    def _saving(self, place: Place, thread: KnownThread) -> Saving:
        shown = self.messages_key if self.shows_messages else None
        return Saving(thread, self.places.limits(place), {LABEL: place.name}, self._ttl_seconds, shown)


def _position(config: RunnableConfig) -> tuple[str, str | None]:
    given = config["configurable"]
    return given.get("checkpoint_ns") or "", given.get("checkpoint_id") or None


def _as_tuple(place: Place, saved: SavedCheckpoint, thread: KnownThread) -> CheckpointTuple:
    checkpoint, metadata, writes = thread.decode(saved)
    parent = place.config(saved["namespace"], saved["parent_id"]) if saved["parent_id"] else None
    return CheckpointTuple(
        place.config(saved["namespace"], saved["id"]), checkpoint, metadata, parent, writes
    )


def _several(ids: Sequence[str], field: str) -> Sequence[str]:
    if isinstance(ids, str):
        raise invalid(field, "must be a list of ids, not one id")
    return ids
