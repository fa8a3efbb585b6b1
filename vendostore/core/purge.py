"""Reclaiming the space of expired rows. Nothing depends on it: expiry is judged on each access."""

from typing import Any

from django.db.models import QuerySet

from vendostore.core.database import atomic, borrowing
from vendostore.core.domains import domains

# Small, because each row may take a whole transcript or blackboard with it.
_BATCH = 200


@borrowing
def purge_expired(*, dry_run: bool = False) -> dict[str, int]:
    """Delete what has expired, or only count it. Safe beside live traffic and other purges."""
    return {
        noun: expired.count() if dry_run else _delete_in_batches(expired)
        for domain in domains()
        for noun, expired in domain.purgeable().items()
    }


def _delete_in_batches(expired: QuerySet[Any]) -> int:
    total = 0
    while True:
        with atomic():
            # A locked row is being written or purged by someone else. Locking checks its expiry again.
            unlocked = expired.select_for_update(skip_locked=True, of=["self"])
            keys = list(unlocked.values_list("pk", flat=True)[:_BATCH])
            expired.model.objects.filter(pk__in=keys).delete()
        total += len(keys)
        if len(keys) < _BATCH:
            return total
