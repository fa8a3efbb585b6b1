"""Toolsets in the admin, and what search keeps beside the entries."""

from typing import Any

from django.contrib import admin
from django.db.models import F, Func, IntegerField, QuerySet
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat

from knowledge.models import Corpus, Entry, Toolset
from knowledge.toolsets import ToolStore
from vendostore.core.admin.inspecting import Action, Finder, ReadOnlyAdmin, acting_for, exact_field


class ToolsetFinder(Finder):
    subject = exact_field("Subject")
    name = exact_field("Name")

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return super().narrow(rows.order_by("name") if "subject" in self.given() else rows)


def _delete(request: HttpRequest, toolset: Toolset) -> None:
    ToolStore(acting_for(request, toolset.subject, "write")).delete(toolset.name)


class ToolsetAdmin(ReadOnlyAdmin):
    list_display = ["name", "owner", "revision", "created_at"]
    fields = ["owner", "revision", "created_at"]
    finder = ToolsetFinder
    row_actions = [Action.delete(_delete, "Agents that search it will find no tools.")]


class CorpusAdmin(ReadOnlyAdmin):
    list_display = ["id", "belongs_to", "model", "width", "size_in_memory"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).select_related("session", "toolset")

    def belongs_to(self, corpus: Corpus) -> str | None:
        home = corpus.session or corpus.toolset
        return self.link(home, f"{home._meta.verbose_name} {home}") if home else None

    def size_in_memory(self, corpus: Corpus) -> str:
        return filesizeformat(corpus.size)


class PassageAdmin(ReadOnlyAdmin):
    list_display = ["id", "of_entry", "position", "start", "stop", "term_count", "vector"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        width = Func("embedding", function="vector_dims", output_field=IntegerField())
        passages: QuerySet[Any] = (
            super().get_queryset(request).annotate(width=width, entry_name=F("entry__public_id"))
        )
        return passages.defer("embedding", "terms")

    @admin.display(description="entry")
    def of_entry(self, passage: Any) -> str:
        return self.link(Entry(pk=passage.entry_id), passage.entry_name)

    def vector(self, passage: Any) -> str | None:
        return f"{passage.width} wide" if passage.width else None
