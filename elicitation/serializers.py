from typing import get_args

from rest_framework import serializers

from elicitation.listing import STATUS_FILTERS
from elicitation.questions import ANSWERS
from vendostore.contract.questions import Mode
from vendostore.core.rest.envelopes import Envelope, PageQuery, id_field, optional


class Asking(Envelope):
    message = serializers.CharField()
    requested_schema = optional(serializers.DictField, help_text="A JSON Schema for the answer's content.")
    ttl_seconds = optional(serializers.FloatField, help_text="300 unless this or expires_at is given.")
    expires_at = optional(serializers.DateTimeField)


class NewQuestion(Asking):
    id = optional(id_field, help_text="Minted unless given. An id serves one question only.")
    mode = serializers.ChoiceField(get_args(Mode), default="form")
    url = optional(serializers.URLField)
    replace = serializers.BooleanField(default=True, help_text="Cancel the session's pending question.")


class NewParkedCall(Asking):
    session_id = id_field()
    tool_name = id_field()
    tool_input = serializers.JSONField(allow_null=True)


class InSession(Envelope):
    session_id = optional(id_field, help_text="If given, a question of another session reads as absent.")


class Answer(InSession):
    status = serializers.ChoiceField(ANSWERS)
    content = optional(serializers.JSONField)


class Leased(Envelope):
    lease = optional(serializers.CharField, help_text="As the claim returned it.")


class Outcome(Leased):
    success = serializers.BooleanField()
    result = optional(serializers.JSONField)
    error = optional(serializers.CharField, allow_blank=True)


class WaitQuery(Envelope):
    wait = serializers.FloatField(
        required=False, min_value=0, help_text="Seconds to hold the reply for news."
    )


class QuestionQuery(WaitQuery, InSession):
    pass


class QuestionsQuery(PageQuery):
    status = serializers.ChoiceField(list(STATUS_FILTERS), required=False)
    session_id = id_field(required=False)
    resumable = serializers.BooleanField(required=False, help_text="Only accepted calls that nobody claimed.")
    newest_first = serializers.BooleanField(required=False)
    all_subjects = serializers.BooleanField(required=False, help_text="Needs a service key.")
