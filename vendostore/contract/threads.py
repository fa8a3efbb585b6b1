"""Threads: an agent's transcripts, a row per message."""

import asyncio
import builtins
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import Future
from typing import Any

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Unavailable
from vendostore.contract.filters import Filter
from vendostore.contract.thread_values import (
    Changes,
    ListedThread,
    MessageRef,
    StoredMessage,
    Thread,
    ThreadSummary,
)
from vendostore.contract.twins import in_thread, twin
from vendostore.contract.values import UNSET, Page, Unset
from vendostore.contract.watches import Watches, check_timeout

__all__ = ["Changes", "ListedThread", "MessageRef", "StoredMessage", "Thread", "ThreadSummary", "Threads"]

_FOLLOW_SECONDS = 30
_OUTAGE_SECONDS = 0.5


class Threads(ABC):
    """A subject's threads.

    Thread ids are global, and belong to whoever used them first, so mint them. Another subject's thread
    reads as absent, and a write to it raises `ThreadNotOwned`.
    """

    def __init__(self) -> None:
        self._watches = Watches(lambda: None)
        self._closings = 0

    @abstractmethod
    def upsert(
        self,
        thread_id: str,
        message: JsonObject,
        seq: int,
        expected_revision: int | None = None,
        *,
        message_id: str | None = None,
    ) -> MessageRef:
        """Write one message, keyed by its `id`, at `seq` of an existing thread.

        Raises `SeqConflict` if another message is there. To edit a message stored by `append`, pass its
        row's id as `message_id`.
        """

    @abstractmethod
    def upsert_many(
        self,
        thread_id: str,
        messages: Sequence[JsonObject],
        title: str | None = None,
        expected_tail: int | None = None,
        prune: bool = False,
        *,
        must_exist: bool = False,
        expected_revisions: dict[str, int | None] | None = None,
    ) -> builtins.list[MessageRef]:
        """Save a turn in one round trip, creating the thread if needed.

        Known ids are edited in place and new ones go to the end. With `expected_tail` (the last seq you
        saw, or -1), raises `SeqConflict` if the thread ends elsewhere. With `prune`, the transcript becomes
        exactly this batch, in this order. An empty batch does nothing.

        With `must_exist`, raises `NotFound` in place of creating the thread. `expected_revisions` maps
        messages' ids to the revision that each must be at, or to None for absent; else `RevisionConflict`.
        """

    @abstractmethod
    def append(
        self,
        thread_id: str,
        messages: Sequence[JsonObject],
        idempotency_key: str | None = None,
        title: str | None = None,
        expected_tail: int | None = None,
        *,
        must_exist: bool = False,
        expected_revisions: dict[str, int | None] | None = None,
    ) -> builtins.list[MessageRef]:
        """Like `upsert_many`, for messages without usable ids: each gets a new row.

        Repeating an `idempotency_key` adds nothing and returns the first result, or raises `AlreadyExists`
        if the messages differ.
        """

    @abstractmethod
    def list(
        self,
        thread_id: str,
        last: int | None = None,
        after_seq: int | None = None,
        whole_turns: bool = False,
        *,
        before_seq: int | None = None,
    ) -> builtins.list[StoredMessage]:
        """Messages, oldest first: those between `after_seq` and `before_seq`, and of them the `last` few.

        `whole_turns` drops messages from the front until no tool result lacks its call.
        """

    def messages(
        self,
        thread_id: str,
        last: int | None = None,
        after_seq: int | None = None,
        whole_turns: bool = False,
        *,
        before_seq: int | None = None,
    ) -> builtins.list[JsonObject]:
        """Like `list`, but just the messages, ready to hand to a model."""
        return [
            stored.message
            for stored in self.list(thread_id, last, after_seq, whole_turns, before_seq=before_seq)
        ]

    @abstractmethod
    def pop(self, thread_id: str) -> StoredMessage | None:
        """Remove and return the last message. No two callers get the same one."""

    @abstractmethod
    def delete_message(self, thread_id: str, message_id: str) -> None:
        """Remove one message, if it is there."""

    @abstractmethod
    def clear(self, thread_id: str) -> None:
        """Remove every message and keep the thread. Positions are not used again."""

    @abstractmethod
    def compact(
        self, thread_id: str, replacing: Sequence[MessageRef | JsonObject], messages: Sequence[JsonObject]
    ) -> builtins.list[MessageRef]:
        """Swap the transcript's first messages for at most as many new ones, such as a summary.

        `replacing` is that prefix as `list` gave it, or as `{"id", "revision", "seq"}` objects. Later
        messages stay. Raises `RevisionConflict` if the prefix has changed.
        """

    @abstractmethod
    def fork(self, thread_id: str, through_seq: int | None = None, new_id: str | None = None) -> Thread:
        """Copy the thread, up to and including `through_seq`, without its state."""

    @abstractmethod
    def create(
        self,
        thread_id: str | None = None,
        *,
        title: str | None = None,
        metadata: JsonObject | None = None,
        ttl_seconds: float | None = None,
    ) -> Thread:
        """Make an empty thread. It expires `ttl_seconds` after its last write, or never."""

    @abstractmethod
    def get(self, thread_id: str) -> Thread | None:
        """The thread without its messages, or None."""

    @abstractmethod
    def update(
        self,
        thread_id: str,
        *,
        title: str | None = None,
        metadata: JsonObject | None = None,
        state: Any = UNSET,
        ttl_seconds: float | Unset | None = UNSET,
        expected_revision: int | None = None,
    ) -> Thread:
        """Replace the given fields. `state` is any JSON value; None clears it, as it does the TTL."""

    @abstractmethod
    def delete(self, thread_id: str) -> None:
        """Remove the thread and its messages, if it is there."""

    @abstractmethod
    def list_threads(
        self, filter: Filter | None = None, *, limit: int | None = None, cursor: str | None = None
    ) -> Page[ListedThread]:
        """Threads whose metadata matches, latest activity first, in their order as of the first page."""

    @abstractmethod
    def changes(
        self, thread_id: str, cursor: str | None = None, *, last: int | None = None, limit: int | None = None
    ) -> Changes:
        """What has been added, edited or removed since `cursor`. Without one, the whole transcript.

        A `reset` starts from the `last` few messages, if that is given. `limit` bounds the new messages.
        """

    @abstractmethod
    def _watch_changes(self, thread_id: str, cursor: str | None) -> Future[Changes | None]:
        """A watch that is done once there are changes. It gives them if it has them, unless they reset."""

    def wait_changes(
        self,
        thread_id: str,
        cursor: str | None = None,
        timeout: float | None = None,
        *,
        last: int | None = None,
    ) -> Changes:
        """As `changes`, once there are any. After `timeout` seconds it gives none, with the same cursor."""
        check_timeout(timeout)
        found = self._watches.wait(self._watch_changes(thread_id, cursor), timeout)
        return found or self.changes(thread_id, cursor, last=last)

    async def await_changes(
        self,
        thread_id: str,
        cursor: str | None = None,
        timeout: float | None = None,
        *,
        last: int | None = None,
    ) -> Changes:
        """As `wait_changes`, holding no thread."""
        check_timeout(timeout)
        found = await self._watches.await_(await in_thread(self._watch_changes, thread_id, cursor), timeout)
        return found or await self.achanges(thread_id, cursor, last=last)

    def follow(
        self, thread_id: str, cursor: str | None = None, *, last: int | None = None
    ) -> Iterator[Changes]:
        """Each lot of changes as it comes, through outages, until the store is closed."""
        closings = self._closings
        while closings == self._closings:
            try:
                found = self.wait_changes(thread_id, cursor, _FOLLOW_SECONDS, last=last)
            except Unavailable as error:
                if error.is_lasting:
                    raise
                time.sleep(_OUTAGE_SECONDS)
                continue
            if found.cursor != cursor:
                cursor = found.cursor
                yield found

    async def afollow(
        self, thread_id: str, cursor: str | None = None, *, last: int | None = None
    ) -> AsyncIterator[Changes]:
        """As `follow`, for `async for`."""
        closings = self._closings
        while closings == self._closings:
            try:
                found = await self.await_changes(thread_id, cursor, _FOLLOW_SECONDS, last=last)
            except Unavailable as error:
                if error.is_lasting:
                    raise
                await asyncio.sleep(_OUTAGE_SECONDS)
                continue
            if found.cursor != cursor:
                cursor = found.cursor
                yield found

    def close(self) -> None:
        """End this store's followers. Its open waits raise `Unavailable`."""
        self._closings += 1
        self._watches.close()

    achanges = twin(changes)
    aupsert = twin(upsert)
    aupsert_many = twin(upsert_many)
    aappend = twin(append)
    alist = twin(list)
    amessages = twin(messages)
    apop = twin(pop)
    adelete_message = twin(delete_message)
    aclear = twin(clear)
    acompact = twin(compact)
    afork = twin(fork)
    acreate = twin(create)
    aget = twin(get)
    aupdate = twin(update)
    adelete = twin(delete)
    alist_threads = twin(list_threads)
