"""The lock on a thread's row, which every writer takes first."""

from collections.abc import Sequence
from typing import NamedTuple

from vendostore.contract.errors import AlreadyExists, NotFound, RunPaused, ThreadNotOwned
from vendostore.contract.fields import check_id
from vendostore.core.db import owner, rows, shard_of

_LOCK = "SELECT * FROM vendostore_lock_thread(%(shard)s, %(subject)s, %(thread_id)s, %(create)s)"
_TOUCH = """SELECT vendostore_touch_thread(
    %(shard)s, %(key)s, %(next_seq)s, %(floor)s, %(top)s, %(added)s, %(changed)s)"""
_REMOVE = "SELECT vendostore_remove_threads(%(shard)s, %(keys)s, %(expired)s)"


class Lock(NamedTuple):
    shard: int
    outcome: str
    key: int
    next_seq: int
    revision_floor: int
    top_revision: int

    def touch(
        self,
        *,
        next_seq: int = 0,
        revision_floor: int = 0,
        top_revision: int = 0,
        added: int = 0,
        changed: Sequence[str] = (),
    ) -> None:
        """Count a write as activity, and raise the thread's counters to these.

        It `added` so many messages, less those it removed, and `changed` these other than by appending.
        """
        counters = {"next_seq": next_seq, "floor": revision_floor, "top": top_revision}
        rows(
            _TOUCH,
            {"shard": self.shard, "key": self.key, "added": added, "changed": list(changed), **counters},
        )


def lock_thread(subject: str, thread_id: object, *, create: bool = False) -> Lock:
    params = {**owner(subject), "thread_id": check_id(thread_id, "thread_id"), "create": create}
    return Lock(shard_of(subject), *rows(_LOCK, params)[0])


def remove_threads(shard: int, keys: Sequence[int], *, expired: bool = True) -> None:
    """The caller holds their rows."""
    rows(_REMOVE, {"shard": shard, "keys": list(keys), "expired": expired})


def lock_existing(subject: str, thread_id: str) -> Lock:
    lock = lock_thread(subject, thread_id)
    refuse_foreign(lock.outcome, thread_id)
    if lock.outcome == "absent":
        raise no_such_thread(thread_id)
    return lock


def lock_new(subject: str, thread_id: str) -> Lock:
    lock = lock_thread(subject, thread_id, create=True)
    refuse_foreign(lock.outcome, thread_id)
    if lock.outcome != "created":
        raise thread_exists(thread_id)
    return lock


def refuse_foreign(outcome: str, thread_id: str) -> None:
    if outcome == "foreign":
        raise ThreadNotOwned(
            f"The thread id {thread_id!r} belongs to another subject. Thread ids are global, so mint them."
        )


def thread_exists(thread_id: str) -> AlreadyExists:
    return AlreadyExists(f"The thread {thread_id!r} already exists.")


def run_paused(thread_id: str) -> RunPaused:
    return RunPaused(
        f"The thread {thread_id!r} has a paused run, and nothing can be added between a call and its result. "
        "Resume or discard that run first."
    )


def no_such_thread(thread_id: str) -> NotFound:
    return NotFound(f"There is no thread {thread_id!r}.")
