"""A conversation as rows of a thread, which is only ever appended to.

A row is a message, as `ThreadHistory` saves it, and follows the conversation's head. Under one more key it
may hold its entry's id, another parent, and the conversation's record. A save that adds no message is a row
of that key alone. So one append, guarded by the thread's tail, saves everything or nothing.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.conversation_store import ConversationEntry, ConversationRecord
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter

from vendostore.contract.codec import JsonObject
from vendostore.contract.threads import StoredMessage, ThreadSummary

_KEY = "vendostore"
_RECORD = TypeAdapter(ConversationRecord)
_THREADS_OWN = {"conversation_id", "title", "metadata"}


def dump_messages(messages: Sequence[ModelMessage]) -> list[JsonObject]:
    # Not `dump_json`, which refuses a lone surrogate, as in a tool's output that was cut mid-emoji.
    rows: list[JsonObject] = ModelMessagesTypeAdapter.dump_python(list(messages), mode="json")
    return rows


def rows_for(
    record: ConversationRecord, entries: Sequence[ConversationEntry], head_id: str | None
) -> list[JsonObject]:
    """What to append to a log that ends at `head_id`."""
    rows = dump_messages([entry.message for entry in entries])
    for row, entry in zip(rows, entries, strict=True):
        row[_KEY] = {"id": entry.id} | ({} if entry.parent_id == head_id else {"parent_id": entry.parent_id})
        head_id = entry.id
    rows = rows or [{_KEY: {}}]
    rows[-1][_KEY]["record"] = _RECORD.dump_python(record, mode="json", exclude=_THREADS_OWN)
    return rows


def has_record(row: StoredMessage) -> bool:
    return "record" in _marks(row)


def is_conversation(row: StoredMessage) -> bool:
    return has_record(row) or row.message.get("kind") in ("request", "response")


class Log:
    """A thread's rows, read as a tree of entries. The last row is enough for `record`, if it has one."""

    def __init__(self, rows: Sequence[StoredMessage]) -> None:
        self.tail = rows[-1].seq if rows else -1
        self.head_id: str | None = None
        self._entries: dict[str, tuple[str | None, JsonObject]] = {}
        self._record: JsonObject = {}
        for row in rows:
            marks = _marks(row)
            if row.message.keys() != {_KEY}:
                id = marks.get("id", row.id)
                self._entries.setdefault(id, (marks.get("parent_id", self.head_id), row.message))
                self.head_id = id
            if "record" in marks:
                self._record = marks["record"]
                self.head_id = self._record["head_id"]
            else:
                moved_on = {"head_id": self.head_id, "revision": row.id, "deferred_tool_requests": None}
                self._record = {**self._record, **moved_on, "updated_at": None}

    def __contains__(self, entry_id: str) -> bool:
        return entry_id in self._entries

    @property
    def revision(self) -> str | None:
        return self._record.get("revision")

    def record(self, thread: ThreadSummary) -> ConversationRecord:
        updated_at = self._record["updated_at"] or thread.updated_at
        record = _RECORD.validate_python(
            {**self._record, "conversation_id": thread.id, "updated_at": updated_at}
        )
        return dataclasses.replace(record, title=thread.title or None, metadata=thread.metadata or None)

    def history(self, head_id: str | None, limit: int | None = None) -> list[ConversationEntry]:
        line: dict[str, tuple[str | None, JsonObject]] = {}
        while head_id in self._entries and head_id not in line and len(line) != limit:
            line[head_id] = self._entries[head_id]
            head_id = line[head_id][0]
        messages = ModelMessagesTypeAdapter.validate_python([body for _, body in line.values()])
        entries = [
            ConversationEntry(id=id, parent_id=parent_id, message=message)
            for (id, (parent_id, _)), message in zip(line.items(), messages, strict=True)
        ]
        return entries[::-1]


def _marks(row: StoredMessage) -> dict[str, Any]:
    marks = row.message.get(_KEY)
    return marks if isinstance(marks, dict) else {}
