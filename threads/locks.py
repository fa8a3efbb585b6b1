"""The lock on a thread's row, which every writer takes first."""

from typing import NamedTuple

from vendostore.contract.errors import AlreadyExists, NotFound, ThreadNotOwned
from vendostore.contract.fields import check_id
from vendostore.core.database import rows


class Lock(NamedTuple):
    outcome: str
    key: int
    next_seq: int


def lock_thread(subject: str, thread_id: object, *, create: bool = False) -> Lock:
    params = {"subject": subject, "thread_id": check_id(thread_id, "thread_id"), "create": create}
    return Lock(
        *rows("SELECT * FROM vendostore_lock_thread(%(subject)s, %(thread_id)s, %(create)s)", params)[0]
    )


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


def no_such_thread(thread_id: str) -> NotFound:
    return NotFound(f"There is no thread {thread_id!r}.")
