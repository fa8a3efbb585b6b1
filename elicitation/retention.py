"""What the purge may remove."""

from collections.abc import Mapping, Sequence

from django.db.models.functions import Now

from elicitation.listing import Whose, settle_due
from elicitation.models import CLOSING_TIME, Question, UnownedQuestionId, UsedQuestionId
from elicitation.notifying.outbox import past_keeping
from vendostore.contract.limits import DAY
from vendostore.core.conf import conf
from vendostore.core.db.columns import span
from vendostore.core.purge import Purgeable

# However short the retention, a page left open for this long cannot approve a successor with the same id.
_MIN_ID_SECONDS = 30 * DAY


def past_retention() -> Mapping[str, Purgeable]:
    retention = conf().question_retention_seconds
    forgotten = Now() - span(max(retention, _MIN_ID_SECONDS))
    old = Question.objects.alias(closing=CLOSING_TIME).filter(closing__lte=Now() - span(retention))
    return {
        "questions": Purgeable(old.filter(is_call=False), _remove),
        "parked calls": Purgeable(
            old.filter(is_call=True).exclude(run_state="running", due_at__gt=Now()), _remove
        ),
        "deliveries": Purgeable(past_keeping()),
        "question ids": Purgeable(UsedQuestionId.objects.filter(expires_at__lte=forgotten)),
        "unowned question ids": Purgeable(UnownedQuestionId.objects.filter(expires_at__lte=forgotten)),
    }


def _remove(shard: int, keys: Sequence[int]) -> None:
    # An expiry that nobody has looked at still owes its event.
    settle_due(Whose("q.shard = %(shard)s AND q.id = ANY(%(keys)s)", {"shard": shard, "keys": list(keys)}))
    Question.objects.filter(shard=shard, pk__in=keys).delete()
