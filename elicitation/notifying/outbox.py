"""Taking deliveries from the outbox, and recording how they went. Any number of couriers can share it."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from elicitation.models import Delivery, Notifier
from elicitation.notifying.events import Event
from vendostore.contract.limits import DAY
from vendostore.core.conf import conf
from vendostore.core.db import load_sql, rows
from vendostore.core.db.columns import span

# After each failure in turn. A delivery that fails once more is given up.
RETRY_SECONDS = (3, 10, 30, 120, 600, 1800, 7200, 21_600, DAY)
KEPT_SECONDS = 7 * DAY
MAX_FOR_A_NOTIFIER = 1_000_000

# A cluster refuses an update whose result could depend on the connection's time zone.
_LATER = "timezone('UTC', timezone('UTC', statement_timestamp()) + make_interval(secs => %(seconds)s))"
_TAKE = f"""UPDATE vendostore_deliveries
    SET attempts = attempts + 1, due_at = {_LATER}
    WHERE shard = %(shard)s AND id = %(id)s AND (due_at <= statement_timestamp()) IS TRUE
    RETURNING attempts, event_id, type, created_at, data"""
_SUCCEED = """UPDATE vendostore_deliveries SET due_at = NULL, delivered_at = statement_timestamp()
    WHERE shard = %(shard)s AND id = %(id)s"""
# The count of attempts tells whether another courier has taken over meanwhile.
_FAIL = f"""UPDATE vendostore_deliveries
    SET last_error = %(error)s, due_at = {_LATER}
    WHERE shard = %(shard)s AND id = %(id)s AND attempts = %(number)s AND delivered_at IS NULL"""


class Attempt(NamedTuple):
    notifier: Notifier
    shard: int
    id: int
    number: int
    event: Event


def take(notifier: Notifier, count: int) -> Iterator[Attempt]:
    """An attempt that is never recorded, as after a kill, comes due again."""
    for shard, id in rows(
        load_sql("elicitation", "due_deliveries"), {"notifier": notifier.pk, "count": count}
    ):
        for number, *event in rows(_TAKE, {"shard": shard, "id": id, "seconds": conf().lease_seconds}):
            yield Attempt(notifier, shard, id, number, Event(*event))


def record(attempt: Attempt, error: str | None) -> None:
    row = {"shard": attempt.shard, "id": attempt.id}
    if error is None:
        rows(_SUCCEED, row)
    else:
        seconds = RETRY_SECONDS[attempt.number - 1] if attempt.number <= len(RETRY_SECONDS) else None
        rows(_FAIL, {**row, "number": attempt.number, "error": error, "seconds": seconds})


def past_keeping() -> QuerySet[Delivery]:
    """Old deliveries, those of a notifier that is gone, and the oldest of one that has too many."""
    notifiers = list(Notifier.objects.values_list("pk", flat=True))
    old = Q(created_at__lte=Now() - span(KEPT_SECONDS))
    # A notifier that was added after the list was read has only new deliveries.
    old |= Q(created_at__lte=Now() - span(3600)) & ~Q(notifier_id__in=notifiers)
    for notifier in notifiers:
        newest = Delivery.objects.filter(notifier_id=notifier).order_by("-pk").values_list("pk", flat=True)
        for first_too_many in newest[MAX_FOR_A_NOTIFIER : MAX_FOR_A_NOTIFIER + 1]:
            old |= Q(notifier_id=notifier, pk__lte=first_too_many)
    return Delivery.objects.filter(old)
