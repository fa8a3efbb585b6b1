"""Pydantic AI's `ConversationStore`, with a thread for each conversation."""

import contextlib
from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence

from pydantic_ai.conversation_store import (
    ConversationConflict,
    ConversationDetails,
    ConversationEntry,
    ConversationRecord,
    ConversationStore,
)

from vendostore.adapters.pydantic_ai.log import Log, has_record, is_conversation, rows_for
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import NotFound, RevisionConflict, SeqConflict, ThreadNotOwned
from vendostore.contract.store import Vendostore
from vendostore.contract.threads import ThreadSummary

_REMEMBERED_ENTRIES = 10_000


class ThreadConversations(ConversationStore):
    """A subject's conversations. Each is the thread of its id, and those are global: mint them.

    A fork is a copy, so deleting a conversation removes all of its messages and none of another's.
    """

    def __init__(self, store: Vendostore) -> None:
        self._threads = store.threads
        # The interface asks for an entry without naming its conversation, just after reading that.
        self._homes: OrderedDict[str, str] = OrderedDict()

    async def read_record(self, conversation_id: str) -> ConversationRecord | None:
        thread = await self._threads.aget(conversation_id)
        return self._record(thread, await self._end_of(thread.id)) if thread else None

    async def read_records(
        self, *, scope: str | None = None, limit: int | None = None
    ) -> list[ConversationRecord]:
        records: list[ConversationRecord] = []
        async for thread in self._all_threads():
            # A new title is activity too, so a thread's time only bounds that of its last save.
            if len(records) == limit and (not records or thread.updated_at < records[-1].updated_at):
                break
            last = await self._threads.alist(thread.id, 1)
            if last and is_conversation(last[0]):
                record = self._record(
                    thread, Log(last) if has_record(last[0]) else await self._log(thread.id)
                )
                if record and scope in (None, record.scope):
                    records = sorted([*records, record], key=lambda each: each.updated_at, reverse=True)[
                        :limit
                    ]
        return records

    async def read_history(self, head_id: str | None, *, limit: int | None = None) -> list[ConversationEntry]:
        if head_id is None:
            return []
        async for thread_id in self._places_to_look(head_id):
            log = await self._log(thread_id)
            if head_id in log:
                history = log.history(head_id, limit)
                self._remember(thread_id, [history[0].parent_id, history[-1].id] if history else [])
                return history
        raise KeyError(head_id)

    async def read_entry(self, entry_id: str) -> ConversationEntry:
        return (await self.read_history(entry_id, limit=1))[0]

    async def write_record(
        self,
        record: ConversationRecord,
        *,
        new_entries: Sequence[ConversationEntry] = (),
        expected_revision: str | None,
    ) -> None:
        log = await self._end_of(record.conversation_id)
        if log.revision != expected_revision:
            raise ConversationConflict(record.conversation_id)
        if expected_revision is None:
            shared = new_entries[0].parent_id if new_entries else record.head_id
            self._remember(record.forked_from or record.conversation_id, [shared])
            try:
                new_entries = [*await self.read_history(shared), *new_entries]
            except KeyError as error:
                raise ConversationConflict(record.conversation_id) from error
        try:
            await self._append(record.conversation_id, rows_for(record, new_entries, log.head_id), log.tail)
        except (SeqConflict, ThreadNotOwned) as error:
            raise ConversationConflict(record.conversation_id) from error

    async def write_details(
        self,
        conversation_id: str,
        details: ConversationDetails,
        *,
        expected_revision: str,
        expected: ConversationDetails | None = None,
    ) -> ConversationRecord:
        thread, log = await self._threads.aget(conversation_id), await self._end_of(conversation_id)
        if thread and log.revision == expected_revision:
            record = log.record(thread)
            if all(getattr(record, name) == value for name, value in (expected or {}).items()):
                with contextlib.suppress(RevisionConflict, NotFound):
                    updated = await self._threads.aupdate(
                        conversation_id,
                        title=(details["title"] or "") if "title" in details else None,
                        metadata=(details["metadata"] or {}) if "metadata" in details else None,
                        expected_revision=thread.revision,
                    )
                    return log.record(updated)
        raise ConversationConflict(conversation_id)

    async def delete_record(self, conversation_id: str, *, expected_revision: str) -> None:
        if (await self._end_of(conversation_id)).revision != expected_revision:
            raise ConversationConflict(conversation_id)
        await self._threads.adelete(conversation_id)

    async def _append(self, thread_id: str, rows: list[JsonObject], tail: int) -> None:
        await self._threads.aappend(thread_id, rows, expected_tail=tail)

    async def _log(self, thread_id: str) -> Log:
        return Log(await self._threads.alist(thread_id))

    async def _end_of(self, thread_id: str) -> Log:
        """Enough of the log for its record."""
        last = await self._threads.alist(thread_id, 1)
        return Log(last) if not last or has_record(last[0]) else await self._log(thread_id)

    def _record(self, thread: ThreadSummary, log: Log) -> ConversationRecord | None:
        if log.revision is None:
            return None
        record = log.record(thread)
        self._remember(thread.id, [*record.branches, record.head_id])
        return record

    def _remember(self, thread_id: str, entry_ids: Sequence[str | None]) -> None:
        for id in filter(None, entry_ids):
            self._homes[id] = thread_id
            self._homes.move_to_end(id)
        while len(self._homes) > _REMEMBERED_ENTRIES:
            self._homes.popitem(last=False)

    async def _places_to_look(self, entry_id: str) -> AsyncIterator[str]:
        if home := self._homes.get(entry_id):
            yield home
        async for thread in self._all_threads():
            yield thread.id

    async def _all_threads(self) -> AsyncIterator[ThreadSummary]:
        cursor = None
        while True:
            page = await self._threads.alist_threads(cursor=cursor)
            for thread in page.items:
                yield thread
            if not (cursor := page.next_cursor):
                return
