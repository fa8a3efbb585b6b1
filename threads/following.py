"""What has changed in a thread since a cursor, and waiting until something has.

New messages are found by their position. Edits and removals are found in `Change`, and where that does not
reach back to the cursor, the follower is told to start again.
"""

import contextlib
import hashlib
import re
from collections.abc import Mapping
from concurrent.futures import Future, InvalidStateError
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, Self

from django.dispatch import receiver

from threads.thread_fields import SUMMARY_COLUMNS, summary_fields
from threads.windows import MessageRow, Window, stored_message
from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import invalid
from vendostore.contract.fields import check_id, check_int, check_page_size
from vendostore.contract.threads import Changes, ThreadSummary
from vendostore.contract.watches import finished
from vendostore.core.conf import conf
from vendostore.core.db import in_transaction, load_sql, owner, rows, shard_of, texts
from vendostore.core.http.payloads import payload_rows
from vendostore.core.signals import sql_reported
from vendostore.core.waiting.hub import hub

_EPOCH, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_CURSOR = re.compile(r"([0-9]{1,17})-([0-9]{1,17})-([0-9]{1,18})-([0-9]{1,18})")
_FOLLOW = f"""SELECT id, next_seq, changes_since, {SUMMARY_COLUMNS}
    FROM vendostore_follow_thread(%(shard)s, %(subject)s, %(thread_id)s, %(mark)s)"""
_CHANGED = load_sql("threads", "read_changed_messages")
_MEASURE = f"""SELECT changes_since, (SELECT sum(coalesce(octet_length(body), 0)) FROM ({_CHANGED}) changed)
    FROM vendostore_threads WHERE shard = %(shard)s AND id = %(key)s"""

# A subject and a thread's id.
_Name = tuple[str, str]


class Position(NamedTuple):
    """What a follower has seen. `born` tells a thread from an earlier one with its id. Zeros mean none."""

    born: int = 0
    version: int = 0
    next_seq: int = 0
    # Where its copy begins, if it asked for only the last few.
    first_seq: int = 0

    @classmethod
    def of(cls, cursor: object) -> Self | None:
        if cursor is None:
            return None
        if not (isinstance(cursor, str) and (found := _CURSOR.fullmatch(cursor))):
            raise invalid("cursor", "must be the cursor of this thread's earlier changes")
        return cls(*map(int, found.groups()))

    def has_seen(self, head: "Position") -> bool:
        return self._replace(first_seq=0) == head

    @property
    def cursor(self) -> str:
        return "-".join(map(str, self))


class _Head(NamedTuple):
    key: int
    position: Position
    thread: ThreadSummary


def read_changes(subject: str, thread_id: str, cursor: object, last: int | None, limit: object) -> Changes:
    """The version is read first, so whatever is written during the rest is told again next time."""
    seen, size = Position.of(cursor), check_page_size(limit, "limit", conf())
    if last is not None:
        check_int(last, "last")
    if (head := _head(subject, thread_id)) is None:
        return Changes(cursor=Position().cursor, reset=seen != Position(), thread=None)
    if seen and seen.has_seen(head.position):
        return Changes(cursor=seen.cursor, thread=head.thread)

    changed, through = seen and _changed_since(seen, head, subject), head.position.next_seq - 1
    if seen is None or changed is None:
        added, rest = Window(subject, thread_id, -1, through, last).read_page(size, "*")
        first_seq = 0 if last is None else added[0][1] if added else through + 1
    else:
        added, rest = Window(subject, thread_id, seen.next_seq - 1, through).read_page(size, "*")
        first_seq = seen.first_seq
    kept = {row[0]: row for row in changed or () if row[1] is not None and row[1] >= first_seq}
    return Changes(
        cursor=head.position._replace(
            next_seq=(rest.after if rest else through) + 1, first_seq=first_seq
        ).cursor,
        reset=changed is None,
        thread=head.thread,
        messages=list(map(stored_message, (*kept.values(), *added))),
        removed=[row[0] for row in changed or () if row[0] not in kept],
        more=rest is not None,
    )


def watch(subject: str, thread_id: str, cursor: object) -> Future[Changes | None]:
    """Done once the thread differs from the cursor."""
    seen, head = Position.of(cursor), _head(subject, thread_id)
    if not (seen and seen.has_seen(head.position if head else Position())):
        return finished(None)
    done: Future[Changes | None] = Future()

    def on_news(version: int) -> None:
        if version != seen.version:
            with contextlib.suppress(InvalidStateError):  # Cancelled meanwhile.
                done.set_result(None)

    listener = hub.listen(_group(shard_of(subject), thread_id), _probe, (subject, thread_id), on_news)
    done.add_done_callback(lambda _: hub.forget(listener))
    return done


def _head(subject: str, thread_id: str) -> _Head | None:
    # In the caller's transaction, marking the thread as followed would hold its lock until that ends.
    params = {**owner(subject), "thread_id": check_id(thread_id, "thread_id"), "mark": not in_transaction()}
    found = rows(_FOLLOW, params, binary=True)
    if not found:
        return None
    key, next_seq, changes_since, *summary = found[0]
    thread = ThreadSummary(**summary_fields(*summary))
    # An import keeps `updated_at`, and is a new version all the same.
    version = max(_ticks(thread.updated_at), _ticks(changes_since))
    return _Head(key, Position(_ticks(thread.created_at), version, next_seq), thread)


def _changed_since(seen: Position, head: _Head, subject: str) -> list[MessageRow] | None:
    """None if the follower must start again."""
    now = head.position
    if seen.born != now.born or seen.version > now.version or seen.next_seq > now.next_seq:
        return None
    version = _EPOCH + seen.version * _TICK
    params = {**owner(subject), "key": head.key, "version": version, "after": seen.next_seq - 1}
    is_told_whole, has_any = _measure(seen, params)
    if not (is_told_whole and has_any):
        return [] if is_told_whole else None
    changed = payload_rows(_CHANGED, params, "body")
    # Measured again, since a writer may have dropped old records just before that read.
    return changed if _measure(seen, params)[0] else None


def _measure(seen: Position, params: Mapping[str, Any]) -> tuple[bool, bool]:
    """Whether the records reach back to the follower and fit in one page, and whether there are any."""
    if not (measured := rows(_MEASURE, params)):
        return False, False
    changes_since, size = measured[0]
    return _ticks(changes_since) <= seen.version and (size or 0) <= conf().max_page_bytes, size is not None


def _probe(known: Mapping[_Name, int | None]) -> dict[_Name, tuple[int, int]]:
    names = list(known)
    params = {
        "shards": "{" + ",".join([str(shard_of(subject)) for subject, _ in names]) + "}",
        "subjects": texts([subject for subject, _ in names]),
        "ids": texts([thread_id for _, thread_id in names]),
    }
    written = dict(rows(load_sql("threads", "thread_versions"), params, binary=True))
    versions = [_ticks(written.get(number)) for number in range(1, len(names) + 1)]
    return {name: (version, version) for name, version in zip(names, versions, strict=True)}


def _ticks(moment: datetime | None) -> int:
    return (moment - _EPOCH) // _TICK if moment else 0


def _group(shard: int, thread_id: str) -> str:
    return hashlib.sha256(f"thread\0{shard}\0{thread_id}".encode()).hexdigest()[:32]


@receiver(sql_reported)
def _wake_followers(report: JsonObject, **_: Any) -> None:
    if report["type"] == "thread.changed":
        hub.nudge([_group(report["shard"], report["thread_id"])])
