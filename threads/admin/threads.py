"""Threads in the admin, and the records kept beside them."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from threads.checkpoints.models import InThread
from threads.models import Change, Message, Receipt, Run, Thread
from threads.store import ThreadStore
from vendostore.contract import codec
from vendostore.core.admin.inspecting import Action, Finder, ReadOnlyAdmin, Section, acting_for, exact_field
from vendostore.core.admin.inspecting.display import BRIEF, as_json


class ThreadFinder(Finder):
    subject = exact_field("Subject")
    public_id = exact_field("Thread id")

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return super().narrow(rows.order_by("-updated_at", "-pk") if "subject" in self.given() else rows)


def _delete(request: HttpRequest, thread: Thread) -> None:
    ThreadStore(acting_for(request, thread.subject, "write")).delete(thread.public_id)


class ThreadAdmin(ReadOnlyAdmin):
    list_display = ["name", "public_id", "owner", "last_activity", "expires"]
    fields = ["public_id", "owner", "created_at", "last_activity", "expires", "revision"]
    large_columns = raw_columns = ["metadata", "state"]
    finder = ThreadFinder
    row_actions = [Action.delete(_delete, "All of its messages go with it.")]

    @admin.display(description="title")
    def name(self, thread: Thread) -> str:
        return thread.title.strip() or "Untitled"

    def last_activity(self, thread: Thread) -> object:
        return thread.updated_at

    def sections(self, request: HttpRequest, row: Thread) -> Iterator[Section]:
        folds = {
            column: format_html("{}{}", as_json(codec.decode(text), BRIEF), self.raw_link(row, column))
            for column in self.raw_columns
            if (text := getattr(row, column)) not in ("{}", "null")
        }
        if folds:
            yield Section("", "thread_fields.html", {"folds": folds})


class InThreadAdmin(ReadOnlyAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return (
            super().get_queryset(request).select_related("thread").defer("thread__metadata", "thread__state")
        )

    @admin.display(description="thread")
    def in_thread(self, row: Change | InThread | Message | Receipt | Run) -> str:
        return self.link(row.thread, row.thread.public_id)


class ReceiptAdmin(InThreadAdmin):
    list_display = ["key", "in_thread", "first_seq"]


class ChangeAdmin(InThreadAdmin):
    list_display = ["public_id", "in_thread", "changed_at"]


class RunAdmin(InThreadAdmin):
    list_display = ["kind", "in_thread", "subject", "paused_at", "failures"]
    fields = ["in_thread", "subject", "kind", "waits_for", "paused_at", "failures"]
    large_columns = ["state"]


class ActivityAdmin(ReadOnlyAdmin):
    list_display = ["happened_at", "subject", "thread_key", "previous_at"]


class ThreadOwnerAdmin(ReadOnlyAdmin):
    list_display = ["public_id", "shard"]
