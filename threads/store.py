"""The only door to threads and their messages."""

import builtins
import uuid
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from threads import batches, compaction, following, listing, thread_fields
from threads.locks import (
    lock_existing,
    lock_new,
    lock_thread,
    no_such_thread,
    refuse_foreign,
    remove_threads,
    run_paused,
    thread_exists,
)
from threads.models import Run, Thread
from threads.windows import MessageRow, Window, encode_page, stored_message
from threads.writing import write_turn
from vendostore.contract import threads as contract
from vendostore.contract import wire
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Invalid, SeqConflict
from vendostore.contract.fields import (
    MAX_INTEGER,
    check_bool,
    check_distinct,
    check_id,
    check_int,
    check_name,
    check_page_size,
)
from vendostore.contract.filters import Filter
from vendostore.contract.threads import Changes, ListedThread, MessageRef, StoredMessage
from vendostore.contract.twins import in_thread
from vendostore.contract.values import UNSET, Page, Unset
from vendostore.core.auth.principals import Principal, Store, operation
from vendostore.core.conf import conf
from vendostore.core.db import atomic, in_transaction, load_sql, release, rows
from vendostore.core.db.cursors import make_cursor, read_cursor
from vendostore.core.db.revisions import check_expected, require_revision
from vendostore.core.waiting.hub import hub

# Leaves room for the positions that the store assigns after a caller's.
MAX_SEQ = MAX_INTEGER // 2

_REMOVE = """SELECT * FROM vendostore_remove_messages(
    %(shard)s, %(subject)s, %(thread_id)s, %(which)s, %(message_id)s)"""
_COPY = "SELECT vendostore_copy_messages(%(shard)s, %(source)s, %(through)s, %(copy)s, %(revision)s)"
_FORGET_TTL = "SELECT vendostore_forget_ttl(%(shard)s, %(subject)s, 'thread', %(thread_id)s)"


class ThreadStore(Store, contract.Threads):
    """A write with a `request_key` takes effect once, however often REST passes it on."""

    def __init__(self, principal: Principal) -> None:
        Store.__init__(self, principal)
        contract.Threads.__init__(self)

    @operation("write", on="thread")
    def upsert(
        self,
        thread_id: str,
        message: JsonObject,
        seq: int,
        expected_revision: int | None = None,
        *,
        message_id: str | None = None,
    ) -> MessageRef:
        body = batches.encode_message(message, "message")
        row_id = batches.row_id(message, message_id)
        check_int(seq, "seq", maximum=MAX_SEQ)
        expected = check_expected(expected_revision)
        with atomic():
            lock = lock_existing(self.subject, thread_id)
            params = {"shard": lock.shard, "thread": lock.key, "id": row_id, "seq": seq, "body": body}
            revision, holder = rows(load_sql("threads", "find_message"), params)[0]
            require_revision(revision, expected)
            if revision is None and Run.objects.filter(shard=lock.shard, thread_id=lock.key).exists():
                raise run_paused(thread_id)
            if holder not in (None, row_id):
                raise SeqConflict(f"The message {holder!r} already holds seq {seq}.", seq=seq, id=holder)
            params["first_revision"] = lock.revision_floor + 1
            added = int(revision is None)
            if written := rows(load_sql("threads", "write_message"), params):
                revision = written[0][0]
            lock.touch(
                next_seq=seq + 1, top_revision=revision, added=added, changed=[row_id] if written else []
            )
        return MessageRef(id=row_id, seq=seq, revision=revision)

    @operation("write", on="thread")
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
        request_key: str | None = None,
    ) -> builtins.list[MessageRef]:
        bodies = batches.encode_messages(messages)
        ids = batches.own_ids(messages)
        check_distinct(ids, "messages")
        return write_turn(
            self.subject,
            thread_id,
            ids,
            bodies,
            title,
            expected_tail,
            request_key,
            prune=check_bool(prune, "prune"),
            must_exist=must_exist,
            expected_revisions=expected_revisions,
        )

    @operation("write", on="thread")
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
        request_key: str | None = None,
    ) -> builtins.list[MessageRef]:
        bodies = batches.encode_messages(messages)
        key = None if idempotency_key is None else check_name(idempotency_key, "idempotency_key")
        batch_id = batches.mint_batch_id()
        ids = batches.minted_ids(batch_id, len(bodies))
        return write_turn(
            self.subject,
            thread_id,
            ids,
            bodies,
            title,
            expected_tail,
            request_key,
            batch_id=batch_id,
            key=key,
            must_exist=must_exist,
            expected_revisions=expected_revisions,
        )

    @operation("read", on="thread")
    def list(
        self,
        thread_id: str,
        last: int | None = None,
        after_seq: int | None = None,
        whole_turns: bool = False,
        *,
        before_seq: int | None = None,
    ) -> builtins.list[StoredMessage]:
        found, messages = Window.checked(
            self.subject, thread_id, last, after_seq, before_seq, whole_turns
        ).read()
        return builtins.list(map(stored_message, found, messages))

    @operation("read", on="thread")
    def messages(
        self,
        thread_id: str,
        last: int | None = None,
        after_seq: int | None = None,
        whole_turns: bool = False,
        *,
        before_seq: int | None = None,
    ) -> builtins.list[JsonObject]:
        return Window.checked(
            self.subject, thread_id, last, after_seq, before_seq, whole_turns
        ).read_messages()

    @operation("read", on="thread")
    def encoded_page(
        self,
        thread_id: str,
        last: int | None = None,
        after_seq: int | None = None,
        whole_turns: bool = False,
        before_seq: int | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> wire.Encoded[Page[StoredMessage]]:
        """A page of `list`, with the stored text spliced in: parsing it would be most of a request's time."""
        window = Window.checked(self.subject, thread_id, last, after_seq, before_seq, whole_turns)
        if position := read_cursor(f"messages/{thread_id}", cursor):
            window = Window(self.subject, thread_id, *position)
        found, rest = window.read_page(check_page_size(limit, "limit", conf()))
        next_cursor = make_cursor(f"messages/{thread_id}", [rest.after, rest.through]) if rest else None
        return encode_page(found, next_cursor)

    @operation("write", on="thread")
    def pop(self, thread_id: str) -> StoredMessage | None:
        # It hands the message back, so it is a read too.
        self.principal.require("read", thread=thread_id)
        row = self._remove(thread_id, "last")
        return stored_message(row) if row[0] else None

    @operation("write", on="thread")
    def delete_message(self, thread_id: str, message_id: str) -> None:
        self._remove(thread_id, "one", check_id(message_id, "message_id"))

    @operation("write", on="thread")
    def clear(self, thread_id: str) -> None:
        self._remove(thread_id, "all")

    @operation("write", on="thread")
    def compact(
        self, thread_id: str, replacing: Sequence[MessageRef | JsonObject], messages: Sequence[JsonObject]
    ) -> builtins.list[MessageRef]:
        return compaction.compact(self.subject, thread_id, replacing, messages)

    @operation("write")
    def fork(
        self, thread_id: str, through_seq: int | None = None, new_id: str | None = None
    ) -> contract.Thread:
        self.principal.require("read")
        through = MAX_INTEGER if through_seq is None else check_int(through_seq, "through_seq", -1)
        copy_id = str(uuid.uuid4()) if new_id is None else check_id(new_id, "new_id")
        if new_id is not None and self.get(new_id):
            # Said before any lock, or two forks onto each other's source would deadlock.
            raise thread_exists(new_id)
        with atomic():
            lock = lock_thread(self.subject, thread_id)
            if lock.outcome != "locked":
                raise no_such_thread(thread_id)
            source = Thread.objects.values("title", "metadata", "ttl_seconds").get(
                shard=lock.shard, pk=lock.key
            )
            copy = lock_new(self.subject, copy_id)
            params = {"shard": lock.shard, "source": lock.key, "through": through, "copy": copy.key}
            rows(_COPY, {**params, "revision": copy.revision_floor + 1})
            return thread_fields.fill(copy, **source)

    @operation("write", on="thread")
    def create(
        self,
        thread_id: str | None = None,
        *,
        title: str | None = None,
        metadata: JsonObject | None = None,
        ttl_seconds: float | None = None,
    ) -> contract.Thread:
        columns = thread_fields.columns(title, metadata, UNSET, ttl_seconds)
        with atomic():
            lock = lock_new(self.subject, str(uuid.uuid4()) if thread_id is None else thread_id)
            lock.touch()
            return thread_fields.fill(lock, **columns)

    @operation("read", on="thread")
    def get(self, thread_id: str) -> contract.Thread | None:
        return thread_fields.find(self.subject, check_id(thread_id, "thread_id"))

    @operation("write", on="thread")
    def update(
        self,
        thread_id: str,
        *,
        title: str | None = None,
        metadata: JsonObject | None = None,
        state: Any = UNSET,
        ttl_seconds: float | Unset | None = UNSET,
        expected_revision: int | None = None,
    ) -> contract.Thread:
        # The reply holds the stored state.
        self.principal.require("read", thread=thread_id)
        columns = thread_fields.columns(title, metadata, state, ttl_seconds)
        expected = check_expected(expected_revision)
        with atomic():
            lock = lock_existing(self.subject, thread_id)
            thread = Thread.objects.only("revision", *columns).get(shard=lock.shard, pk=lock.key)
            require_revision(thread.revision, expected)
            lock.touch()
            return thread_fields.fill(lock, **thread.changes(columns))

    @operation("write", on="thread")
    def delete(self, thread_id: str) -> None:
        with atomic():
            lock = lock_thread(self.subject, thread_id)
            refuse_foreign(lock.outcome, thread_id)
            if lock.outcome == "locked":
                remove_threads(lock.shard, [lock.key], expired=False)
            else:
                rows(_FORGET_TTL, {**self.owner, "thread_id": thread_id})

    @operation("read")
    def list_threads(
        self, filter: Filter | None = None, *, limit: int | None = None, cursor: str | None = None
    ) -> Page[ListedThread]:
        return listing.list_threads(self.subject, filter, limit, cursor)

    @operation("read", on="thread")
    def changes(
        self, thread_id: str, cursor: str | None = None, *, last: int | None = None, limit: int | None = None
    ) -> Changes:
        return following.read_changes(self.subject, thread_id, cursor, last, limit)

    def wait_news(self, thread_id: str, timeout: float, cursor: str | None = None, **_: object) -> None:
        """As `wait_changes`, for a server's callers, who then read the changes in their own turn."""
        self._watches.wait(self._watch_changes(thread_id, cursor), timeout)

    async def await_news(
        self, thread_id: str, timeout: float, cursor: str | None = None, **_: object
    ) -> None:
        await self._watches.await_(await in_thread(self._watch_changes, thread_id, cursor), timeout)

    def close(self) -> None:
        super().close()
        hub.rest()

    @operation("read", on="thread")
    def _watch_changes(self, thread_id: str, cursor: str | None) -> Future[Changes | None]:
        if in_transaction():
            raise Invalid("A thread cannot be followed inside a transaction. Wait after the atomic block.")
        watch = following.watch(self.subject, thread_id, cursor)
        release()  # A request keeps its connection between calls, but must not sleep on it.
        return watch

    def _remove(self, thread_id: str, which: str, message_id: str | None = None) -> MessageRow:
        target = {"thread_id": check_id(thread_id, "thread_id"), "which": which, "message_id": message_id}
        row = rows(_REMOVE, {**self.owner, **target})[0]
        refuse_foreign(row[0], thread_id)
        return row[1:]
