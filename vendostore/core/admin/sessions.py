"""Sessions in the admin. The other apps add their entries and questions to a session's page."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from vendostore.core.admin.inspecting import Action, Finder, ReadOnlyAdmin, acting_for, exact_field
from vendostore.core.models import Session
from vendostore.core.sessions import SessionStore


class SessionFinder(Finder):
    subject = exact_field("Subject")
    public_id = exact_field("Session id")

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return super().narrow(rows.order_by("public_id") if "subject" in self.given() else rows)


def _delete(request: HttpRequest, session: Session) -> None:
    SessionStore(acting_for(request, session.subject, "write")).delete(session.public_id)


class SessionAdmin(ReadOnlyAdmin):
    list_display = ["public_id", "owner", "created_at", "expires"]
    fields = ["owner", "created_at", "expires", "revision"]
    finder = SessionFinder
    row_actions = [
        Action.delete(_delete, "Its entries and questions go with it. Agents that wait on it get a cancel.")
    ]
