"""Reclaiming the space of expired rows. Nothing depends on it: expiry is judged on each access."""

import atexit
import itertools
import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from django.db import OperationalError
from django.db.models import QuerySet
from psycopg.errors import LockNotAvailable

from vendostore.contract.forks import PerProcess
from vendostore.core.conf import conf
from vendostore.core.db import atomic, borrowing, connection, on_commit, rows
from vendostore.core.domains import domains

# Takes a shard and the keys of its locked rows.
Remove = Callable[[int, Sequence[int]], object]

logger = logging.getLogger("vendostore")

# Small, because each row may take a whole transcript or blackboard with it.
_BATCH = 200
_EXIT_SECONDS = 2.0
_TAKE_TURN = """INSERT INTO vendostore_markers AS marker (name, value) VALUES ('purge', '')
    ON CONFLICT (name) DO UPDATE SET changed_at = now()
    WHERE marker.changed_at <= now() - make_interval(secs => %(seconds)s) RETURNING true"""


class Purgeable(NamedTuple):
    rows: QuerySet[Any]
    # Without it they are simply deleted.
    remove: Remove | None = None


@borrowing
def purge_expired(*, dry_run: bool = False) -> dict[str, int]:
    """Delete what has expired, or only count it. Safe beside live traffic and other purges."""
    if not dry_run:
        rows(_TAKE_TURN, {"seconds": 0})
    return {
        noun: purgeable.rows.count() if dry_run else _purge(purgeable)
        for domain in domains()
        for noun, purgeable in domain.purgeable().items()
    }


def purge_if_due() -> None:
    """Purge, unless some process has done so within the interval. A failure is only logged."""
    try:
        if borrowing(rows)(_TAKE_TURN, {"seconds": conf().purge_interval_seconds}):
            purge_expired()
    except Exception:
        logger.exception("The purge failed, and will run again")


class _Background(PerProcess):
    """Lets writers start the purge, so that a store with no server and no cron stays bounded too."""

    def _start_afresh(self) -> None:
        self._due_at = 0.0
        self._thread: threading.Thread | None = None

    def after_write(self) -> None:
        if (now := time.monotonic()) >= self._due_at and (interval := conf().purge_interval_seconds):
            self._due_at = now + interval
            # Django has no hooks for a transaction that the caller manages by hand.
            on_commit(self._start) if connection().in_atomic_block else self._start()

    def finish(self) -> None:
        """Gives a short script's purge time to get somewhere."""
        if self._thread and self._thread.is_alive():
            self._thread.join(_EXIT_SECONDS)

    def _start(self) -> None:
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=purge_if_due, name="vendostore-purge", daemon=True)
            self._thread.start()


background = _Background()
atexit.register(background.finish)


def _purge(purgeable: Purgeable) -> int:
    if purgeable.remove:
        return remove_by_shard(purgeable.rows, purgeable.remove)
    total = 0
    while keys := list(purgeable.rows.values_list("pk", flat=True)[:_BATCH]):
        try:
            with atomic():
                # Shorter than PostgreSQL's wait for a deadlock, so that the purge is the one to give way.
                rows("SET LOCAL lock_timeout = '200ms'")
                total += purgeable.rows.filter(pk__in=keys).delete()[0]
        except OperationalError as error:
            if isinstance(error.__cause__, LockNotAvailable):
                break
            raise
    return total


def remove_by_shard(expired: QuerySet[Any], remove: Remove) -> int:
    """A cluster locks rows only within one shard, so the candidates are found first, without a lock."""
    total = 0
    busy: set[int] = set()
    while candidates := list(expired.exclude(pk__in=busy).values_list("shard", "pk")[:_BATCH]):
        for shard, group in itertools.groupby(sorted(candidates), lambda candidate: candidate[0]):
            keys = {key for _, key in group}
            with atomic():
                # A locked row is being written or purged by someone else. Locking checks its expiry again.
                unlocked = expired.filter(shard=shard, pk__in=keys).select_for_update(skip_locked=True)
                locked = list(unlocked.values_list("pk", flat=True))
                remove(shard, locked)
            total += len(locked)
            busy |= keys.difference(locked)
    return total
