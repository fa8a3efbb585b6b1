"""A model's list, a row's page, and the confirmation of an action.

They replace Django's own, which count and offset, take any look-up from the query string, and follow
relations on whichever database the host's routers choose.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.apps import apps
from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, DELETION
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.text import capfirst

from vendostore.contract.errors import VendostoreError
from vendostore.contract.fields import storable
from vendostore.core.admin.inspecting import display
from vendostore.core.admin.inspecting.actions import Action, record
from vendostore.core.admin.inspecting.finding import Finder
from vendostore.core.admin.inspecting.paging import page_of


@dataclass(frozen=True, slots=True)
class Section:
    """A part of a row's page, below its facts. `template` is under `vendostore/admin/`."""

    title: str
    template: str
    context: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def note(cls, title: str, text: str) -> "Section":
        return cls(title, "note.html", {"text": text})

    @classmethod
    def payloads(cls, title: str, by_label: dict[str, object]) -> "Section":
        return cls(title, "payloads.html", {"payloads": by_label})


class ReadOnlyAdmin(admin.ModelAdmin):  # type: ignore[type-arg]  # generic only in the stubs
    """`list_display` and `fields` name columns, or methods that take a row."""

    ordering = ["-pk"]
    finder: type[Finder] = Finder
    row_actions: Sequence[Action] = ()
    # Columns that can be large, which lists leave in the database.
    large_columns: Sequence[str] = ()
    # Columns of JSON text that can be fetched whole.
    raw_columns: Sequence[str] = ()
    # Models on whose pages this one has a `section_under`.
    shown_under: Sequence[type[Model]] = ()

    def sections(self, request: HttpRequest, row: Any) -> Iterable[Section]:
        return ()

    def section_under(self, request: HttpRequest, parent: Any) -> Section:
        raise NotImplementedError

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def allows(self, request: HttpRequest, verb: str) -> bool:
        return request.user.has_perm(f"{self.opts.app_label}.{verb}_{self.opts.model_name}")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("do/<verb>", self.action_view, "action"),
            self.route("raw/<column>", self.raw_view, "raw"),
            *super().get_urls(),
        ]

    def route(self, tail: str, view: Callable[..., HttpResponse], name: str) -> URLPattern:
        return path(
            f"<object_id>/{tail}/",
            self.admin_site.admin_view(view),
            name=f"{self.opts.app_label}_{self.opts.model_name}_{name}",
        )

    def url(self, name: str, *arguments: object, model: type[Model] | None = None) -> str:
        meta = (model or self.model)._meta
        view = f"admin:{meta.app_label}_{meta.model_name}_{name}"
        return reverse(view, args=arguments, current_app=self.admin_site.name)

    def link(self, row: Model, text: object = None) -> str:
        """A link to the page of a row of any of our models."""
        return format_html('<a href="{}">{}</a>', self.url("change", row.pk, model=type(row)), text or row)

    def raw_link(self, row: Model, column: str) -> str:
        return format_html('<a href="{}">Exactly as stored</a>', self.url("raw", row.pk, column))

    @admin.display(description="subject")
    def owner(self, row: Any) -> str:
        narrowed = f"{self.url('changelist')}?{urlencode({'subject': row.subject})}"
        return format_html('<a class="vs-quiet" href="{}">{}</a>', narrowed, row.subject)

    def expires(self, row: Any) -> object:
        return display.expiry(row.expires_at)

    def listed(self, request: HttpRequest) -> QuerySet[Any]:
        return self.get_queryset(request).defer(*self.large_columns).order_by(*self.get_ordering(request))

    def table(self, rows: Iterable[Model], names: Sequence[Any]) -> dict[str, Any]:
        """The context of `table.html`. The first cell of each row leads to its page."""
        body = []
        for row in rows:
            first, *rest = display.cells(self, names, row)
            body.append([self.link(row, format_html("{}", first)), *rest])
        return {"headings": display.labels(self, names), "rows": body}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self._require_view(request)
        finder, rows = self.finder(request.GET), self.listed(request)
        page = page_of(request, finder.narrow(rows) if finder.is_valid() else rows.none())
        context = {
            **self.table(page.rows, self.list_display),
            "title": capfirst(self.opts.verbose_name_plural),
            "form": finder,
            "links": page.links,
            "add_url": self.has_add_permission(request) and self.url("add"),
        }
        return self.render(request, "list.html", context)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        if request.method not in ("GET", "HEAD"):
            raise PermissionDenied
        row, names = self.viewable(request, object_id), self.fields or self.list_display
        context = {
            "title": str(row),
            "row": row,
            "facts": zip(display.labels(self, names), display.cells(self, names, row), strict=True),
            "sections": [*self.sections(request, row), *self._sections_of_children(request, row)],
            "buttons": {
                action.verb: self.url("action", row.pk, action.verb)
                for action in self.row_actions
                if self.allows(request, action.verb) and action.applies(row)
            },
        }
        return self.render(request, "row.html", context)

    def action_view(self, request: HttpRequest, object_id: str, verb: str) -> HttpResponse:
        row = self.viewable(request, object_id)
        action = next((action for action in self.row_actions if action.verb == verb), None)
        if action is None or not self.allows(request, verb):
            raise PermissionDenied
        back = self.url("change", row.pk)
        if not action.applies(row):
            messages.error(request, f"This {self.opts.verbose_name} can no longer be {action.done}.")
        elif request.method != "POST":
            title = f"{capfirst(verb)} this {self.opts.verbose_name}?"
            context = {"title": title, "row": row, "action": action, "back": back}
            return self.render(request, "confirm.html", context)
        elif self._run(request, action, row) and verb == "delete":
            back = self.url("changelist")
        return HttpResponseRedirect(back)

    def raw_view(self, request: HttpRequest, object_id: str, column: str) -> HttpResponse:
        row = self.viewable(request, object_id)
        if column not in self.raw_columns:
            raise Http404
        return inert_response(getattr(row, column), "application/json")

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        return super().get_object(request, storable(object_id))

    def viewable(self, request: HttpRequest, object_id: str) -> Any:
        self._require_view(request)
        if row := self.get_object(request, object_id):
            return row
        raise Http404(f"There is no such {self.opts.verbose_name}.")

    def render(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        request.current_app = self.admin_site.name
        shared = {**self.admin_site.each_context(request), "opts": self.opts}
        # Payloads may hold NUL and lone surrogates, which no page can carry.
        page = storable(render_to_string(f"vendostore/admin/{template}", {**shared, **context}, request))
        return HttpResponse(page)

    def _require_view(self, request: HttpRequest) -> None:
        if not self.has_view_permission(request):
            raise PermissionDenied

    def _sections_of_children(self, request: HttpRequest, row: Model) -> Iterator[Section]:
        registered = filter(self.admin_site.is_registered, apps.get_models())
        children = sorted(map(self.admin_site.get_model_admin, registered), key=str)
        for child in children:
            if isinstance(child, ReadOnlyAdmin) and self.model in child.shown_under:
                if child.has_view_permission(request):
                    yield child.section_under(request, row)
                else:
                    refusal = f"Seeing them needs the permission “Can view {child.opts.verbose_name}”."
                    yield Section.note(str(child.opts.verbose_name_plural), refusal)

    def _run(self, request: HttpRequest, action: Action, row: Model) -> bool:
        try:
            action.run(request, row)
        except VendostoreError as error:
            messages.error(request, error.message)
            return False
        record(request, row, DELETION if action.verb == "delete" else CHANGE, f"{capfirst(action.done)}.")
        messages.success(request, f"The {self.opts.verbose_name} “{row}” was {action.done}.")
        return True


def inert_response(content: str | bytes, content_type: str) -> HttpResponse:
    """An agent's data, served so that no browser runs it."""
    headers = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox"}
    return HttpResponse(content, content_type=content_type, headers=headers)
