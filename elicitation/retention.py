"""What the purge may remove."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Now

from elicitation.models import CLOSING_TIME, Question, UsedQuestionId
from vendostore.core.conf import conf

# However short the retention, a page left open for this long cannot approve a successor with the same id.
_MIN_ID_MEMORY = timedelta(days=30)


def past_retention() -> Mapping[str, QuerySet[Any]]:
    retention = timedelta(seconds=conf().question_retention_seconds)
    old = Question.objects.alias(closing=CLOSING_TIME).filter(closing__lte=Now() - retention)
    return {
        "questions": old.filter(is_call=False),
        "fallbacks": old.filter(is_call=True).exclude(run_state="running", due_at__gt=Now()),
        "question ids": UsedQuestionId.objects.filter(expires_at__lte=Now() - max(retention, _MIN_ID_MEMORY)),
    }
