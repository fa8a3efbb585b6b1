from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from elicitation.models import Question, UsedQuestionId
from vendostore.core.inspecting import ReadOnlyAdmin

_SUMMARY = ("public_id", "subject", "session_name", "is_call", "state", "answered_by", "created_at")


@admin.register(Question)
class QuestionAdmin(ReadOnlyAdmin):
    """Shows how each question went and who answered, and none of its content."""

    list_display = _SUMMARY
    fields = [*_SUMMARY, "expires_at", "resolved_at", "revision"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Question]:
        return Question.objects.defer("prompt", "answer", "tool_input", "outcome", "lease")

    @admin.display(description="status")
    def state(self, question: Question) -> str:
        # Looking writes nothing, so the row may not say yet what its next reader will settle.
        overdue = question.due_at is not None and question.due_at <= timezone.now()
        if question.status == "pending":
            return "expired" if overdue else "pending"
        return ", ".join(filter(None, [question.status, "interrupted" if overdue else question.run_state]))


@admin.register(UsedQuestionId)
class UsedQuestionIdAdmin(ReadOnlyAdmin):
    list_display = ["key", "expires_at"]
