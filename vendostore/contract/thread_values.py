"""What threads give back: threads, messages, and a follower's changes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_id, check_int, check_object


@dataclass(frozen=True, kw_only=True, slots=True)
class ThreadSummary:
    """A thread without its state. `revision` guards the title, metadata, state and TTL, not the messages."""

    id: str
    title: str
    metadata: JsonObject
    revision: int
    ttl_seconds: float | None
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Thread(ThreadSummary):
    state: Any


@dataclass(frozen=True, kw_only=True, slots=True)
class ListedThread(ThreadSummary):
    """`preview` is up to 200 characters of what the user first said. A 0.1.0 server gives neither field."""

    message_count: int = 0
    preview: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class MessageRef:
    """Where a message stands. `seq` alone orders a transcript."""

    id: str
    seq: int
    revision: int


@dataclass(frozen=True, kw_only=True, slots=True)
class StoredMessage(MessageRef):
    """`created_at` is when it was first written, which an edit keeps. Only a 0.1.0 server gives None."""

    message: JsonObject
    created_at: datetime | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Changes:
    """What brings a follower's copy of a thread up to date. `apply_to` does it.

    With `reset`, start from nothing. Then drop the `removed` ids, and add or replace `messages` by id.
    `thread` is None while there is no such thread. With `more`, the rest is ready at once.
    """

    cursor: str
    thread: ThreadSummary | None
    reset: bool = False
    messages: list[StoredMessage] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    more: bool = False

    def apply_to(self, transcript: Sequence[StoredMessage]) -> list[StoredMessage]:
        """The transcript after these changes."""
        gone = {*self.removed, *(each.id for each in self.messages)}
        kept = [] if self.reset else [each for each in transcript if each.id not in gone]
        return sorted([*kept, *self.messages], key=lambda each: each.seq)


class Seen(NamedTuple):
    """A message as it was read."""

    id: str
    revision: int
    seq: int | None


def read_prefix(replacing: object) -> list[Seen]:
    """The `replacing` argument of `compact`, checked."""
    if not isinstance(replacing, list | tuple) or not replacing:
        raise invalid("replacing", "must be a list of at least one message's id and revision")
    prefix = []
    for number, item in enumerate(replacing):
        place = f"replacing[{number}]"
        given = (
            {"id": item.id, "revision": item.revision, "seq": item.seq}
            if isinstance(item, MessageRef)
            else check_object(item, place)
        )
        prefix.append(
            Seen(
                check_id(given.get("id"), f"{place}.id"),
                check_int(given.get("revision"), f"{place}.revision", 1),
                None if given.get("seq") is None else check_int(given["seq"], f"{place}.seq"),
            )
        )
    return prefix
