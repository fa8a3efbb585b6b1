"""Notifiers in the admin, each with its recent deliveries."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.models import ADDITION
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.decorators import method_decorator
from django.utils.http import urlencode
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from elicitation.models import Delivery, Notifier
from elicitation.notifying.notifiers import add_notifier, remove_notifier
from vendostore.contract import codec
from vendostore.contract.errors import AlreadyExists, Invalid
from vendostore.core.admin.inspecting import Action, Finder, ReadOnlyAdmin, Section, exact_field
from vendostore.core.admin.inspecting.actions import record
from vendostore.core.admin.inspecting.display import badge
from vendostore.core.admin.inspecting.paging import within
from vendostore.core.db import owner

_LATEST = 20


class NotifierForm(forms.Form):
    name = forms.CharField()
    url = forms.CharField(
        label="URL", help_text="An http(s) URL for signed webhooks, or an Apprise URL such as slack://…"
    )
    subject = forms.CharField(
        label="For",
        required=False,
        help_text="The approver, or the owner where there is none. Empty for all.",
    )


class NotifierAdmin(ReadOnlyAdmin):
    list_display = ["name", "destination", "hears_of", "created_at"]
    fields = ["destination", "hears_of", "created_at"]
    row_actions = [
        Action.delete(lambda request, notifier: remove_notifier(notifier.name), "Unsent events are dropped.")
    ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.allows(request, "add")

    @method_decorator(sensitive_post_parameters("url"))
    @sensitive_variables()
    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = NotifierForm(request.POST if request.method == "POST" else None, label_suffix="")
        if form.is_valid():
            given = form.cleaned_data
            try:
                secret = add_notifier(given["name"], given["url"], for_subject=given["subject"] or None)
            except (Invalid, AlreadyExists) as error:
                form.add_error(error.details.get("field", "name"), error.message)
            else:
                notifier = Notifier.objects.get(name=given["name"])
                record(request, notifier, ADDITION, "Added.")
                if secret is None:
                    return HttpResponseRedirect(self.url("change", notifier.pk))
                shown = {"secret": secret, "usage": "Give it to a Standard Webhooks verifier."}
                return self.render(request, "secret.html", {"title": notifier.name, "row": notifier, **shown})
        return self.render(
            request, "add.html", {"title": "New notifier", "form": form, "verb": "Add notifier"}
        )

    @admin.display(description="for")
    def hears_of(self, notifier: Notifier) -> str:
        return notifier.for_subject or badge("every subject")


class DeliveryFinder(Finder):
    notifier = exact_field("Notifier")
    subject = exact_field("Subject")

    def narrow(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        given = self.given()
        if "notifier" in given:
            notifier = Notifier.objects.filter(name=given["notifier"]).first()
            rows = within(rows, "notifier_id", notifier.pk) if notifier else rows.none()
        return rows.filter(**owner(given["subject"])) if "subject" in given else rows


class DeliveryAdmin(ReadOnlyAdmin):
    list_display = ["type", "state", "to", "owner", "question", "attempts", "last_error", "created_at"]
    fields = [
        "state",
        "to",
        "owner",
        "question",
        "event_id",
        "attempts",
        "last_error",
        "due_at",
        "delivered_at",
    ]
    finder = DeliveryFinder
    shown_under = [Notifier]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).select_related("notifier")

    @admin.display(description="status")
    def state(self, delivery: Delivery) -> str:
        if delivery.delivered_at:
            return badge("delivered", "good")
        if delivery.due_at is None:
            return badge("given up", "bad")
        return badge("retrying", "bad") if delivery.last_error else badge("waiting", "waiting")

    @admin.display(description="notifier")
    def to(self, delivery: Delivery) -> str:
        return self.link(delivery.notifier)

    def question(self, delivery: Delivery) -> str:
        return str(codec.decode(delivery.data)["id"])

    def section_under(self, request: HttpRequest, parent: Notifier) -> Section:
        latest = list(within(self.listed(request), "notifier_id", parent.pk)[: _LATEST + 1])
        address = f"{self.url('changelist')}?{urlencode({'notifier': parent.name})}"
        table = self.table(latest[:_LATEST], [name for name in self.list_display if name != "to"])
        links = {"All of its deliveries": address} if latest[_LATEST:] else {}
        return Section("Recent deliveries", "children.html", {**table, "links": links})
