"""Questions in the admin. Their content needs a permission of its own, and nobody answers here."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import urlencode

from elicitation.models import Delivery, Notifier, Question, UnownedQuestionId, UsedQuestionId
from elicitation.notifying.admin import DeliveryAdmin, NotifierAdmin
from elicitation.store import ElicitationStore
from elicitation.stored_question import key_of
from vendostore.contract.errors import VendostoreError
from vendostore.core.admin.inspecting import Action, Finder, ReadOnlyAdmin, Section, acting_for, exact_field
from vendostore.core.admin.inspecting.display import as_json, as_text, badge
from vendostore.core.admin.inspecting.paging import within
from vendostore.core.models import Session

_LATEST = 5
_STATUSES = {
    "pending": ("pending", "waiting"),
    "accept": ("accepted", "good"),
    "decline": ("declined", "bad"),
    "cancel": ("cancelled", ""),
    "expired": ("expired", ""),
}
_RUN_TONES = {"running": "waiting", "succeeded": "good", "failed": "bad", "interrupted": "bad"}


class QuestionFinder(Finder):
    subject = exact_field("Subject")
    session_name = exact_field("Session id")
    public_id = exact_field("Question id")
    status = forms.ChoiceField(
        required=False, choices=[("", "any"), *((status, label) for status, (label, _) in _STATUSES.items())]
    )

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        given = self.given()
        # With the subject, an id leads to an indexed column.
        if "subject" in given and "public_id" in given:
            given["key"] = key_of(given["subject"], given.pop("public_id"))
        elif "subject" in given and "session_name" in given:
            named = {"subject": given.pop("subject"), "public_id": given.pop("session_name")}
            session = Session.objects.filter(**named).first()
            rows = within(rows, "session_id", session.pk) if session else rows.none()
        elif "subject" in given:
            rows = within(rows, "subject", given.pop("subject"))
        if given.get("status") == "pending":
            given.update(due_at__isnull=False, expires_at__gt=Now())
        elif given.get("status") == "expired":
            rows = rows.filter(Q(status=given.pop("status")) | Q(status="pending", expires_at__lte=Now()))
        return rows.filter(**given)


def _has_passed(moment: datetime | None) -> bool:
    """A list writes nothing, so a row may not say yet what its next reader will settle."""
    return moment is not None and moment <= timezone.now()


def _status(question: Question) -> str:
    return "expired" if question.status == "pending" and _has_passed(question.expires_at) else question.status


def _cancel(request: HttpRequest, question: Question) -> None:
    store = ElicitationStore(acting_for(request, question.subject, "write"))
    store.publish_result(question.public_id, question.session_name, {"status": "cancel"})


@admin.register(Question)
class QuestionAdmin(ReadOnlyAdmin):
    list_display = ["public_id", "state", "kind", "owner", "in_session", "answered_by", "created_at"]
    fields = [
        "state",
        "kind",
        "owner",
        "in_session",
        "thread",
        "approver",
        "answered_by",
        "person",
        "created_at",
        "resolved_at",
        "expires_at",
    ]
    ordering = ["-created_at", "-pk"]
    finder = QuestionFinder
    shown_under = [Session]
    row_actions = [
        Action(
            verb="cancel",
            done="cancelled",
            consequence="Nobody can answer it afterwards, and the waiting agent is told at once.",
            run=_cancel,
            applies=lambda question: _status(question) == "pending",
        )
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return (
            super()
            .get_queryset(request)
            .defer("prompt", "answer", "reason", "tool_input", "edited_input", "outcome", "lease")
        )

    @admin.display(description="status")
    def state(self, question: Question) -> str:
        status = badge(*_STATUSES[_status(question)])
        if not question.run_state:
            return status
        run = "interrupted" if _has_passed(question.due_at) else question.run_state
        return format_html("{} {}", status, badge(run, _RUN_TONES.get(run, "")))

    def kind(self, question: Question) -> str:
        return "Parked call" if question.is_call else "Question"

    def thread(self, question: Question) -> str | None:
        return question.thread_name

    @admin.display(description="session")
    def in_session(self, question: Question) -> str:
        return self.link(Session(pk=question.session_id), question.session_name)

    def sections(self, request: HttpRequest, row: Question) -> Iterator[Section]:
        if not self.allows(request, "decrypt"):
            yield Section.note(
                "Content", "Seeing it needs the permission “Can read the content of questions”."
            )
            return
        try:
            content = _content(ElicitationStore(acting_for(request, row.subject, "read")), row)
        except VendostoreError as error:
            yield Section.note("Content", error.message)
        else:
            yield Section.payloads("Content", content)

    def section_under(self, request: HttpRequest, parent: Session) -> Section:
        latest = list(within(self.listed(request), "session_id", parent.pk)[: _LATEST + 1])
        query = urlencode({"subject": parent.subject, "session_name": parent.public_id})
        links = {"All of its questions": f"{self.url('changelist')}?{query}"} if latest[_LATEST:] else {}
        table = self.table(latest[:_LATEST], ["public_id", "state", "kind", "answered_by", "created_at"])
        return Section("Questions", "children.html", {**table, "links": links})


def _content(store: ElicitationStore, row: Question) -> dict[str, object]:
    question = store.require(row.public_id)
    content: dict[str, object] = {"Message": as_text(question.message)}
    if question.context:
        content["Context"] = as_text(question.context)
    if question.url:
        content["URL"] = as_text(question.url)
    if question.tool_name:
        call = store.get_call(question.id)
        content["Tool"] = as_text(question.tool_name)
        content["Input"] = as_json(call.tool_input) if call else "Deleted."
        if call and call.edited:
            content["Input before the edit"] = as_json(call.original_input)
    if question.reason:
        content["Reason"] = as_text(question.reason)
    if question.content is not None or row.answer_wiped:
        content["Answer"] = "Wiped." if row.answer_wiped else as_json(question.content)
    if question.tool_name and row.run_state and (outcome := store.get_fallback_result(question.id)):
        content["Result" if outcome.success else "Error"] = as_json(
            outcome.result if outcome.success else outcome.error
        )
    if question.requested_schema:
        content["Schema"] = as_json(question.requested_schema)
    return content


@admin.register(UsedQuestionId, UnownedQuestionId)
class UsedQuestionIdAdmin(ReadOnlyAdmin):
    list_display = ["key", "expires_at"]


admin.site.register(Notifier, NotifierAdmin)
admin.site.register(Delivery, DeliveryAdmin)
