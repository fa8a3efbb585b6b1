"""What the purge may remove."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Now

from elicitation.models import CLOSING_TIME, Question, UsedQuestionId
from vendostore.contract.limits import DAY
from vendostore.core.columns import span
from vendostore.core.conf import conf

# However short the retention, a page left open for this long cannot approve a successor with the same id.
_MIN_ID_SECONDS = 30 * DAY


def past_retention() -> Mapping[str, QuerySet[Any]]:
    retention = conf().question_retention_seconds
    id_memory = span(max(retention, _MIN_ID_SECONDS))
    old = Question.objects.alias(closing=CLOSING_TIME).filter(closing__lte=Now() - span(retention))
    return {
        "questions": old.filter(is_call=False),
        "fallbacks": old.filter(is_call=True).exclude(run_state="running", due_at__gt=Now()),
        "question ids": UsedQuestionId.objects.filter(expires_at__lte=Now() - id_memory),
    }
