"""Making and revoking API keys in the admin."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.models import ADDITION
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from vendostore.contract.errors import AlreadyExists, Invalid
from vendostore.contract.limits import DAY
from vendostore.core.admin.inspecting import Action, Finder, ReadOnlyAdmin, exact_field
from vendostore.core.admin.inspecting.actions import record
from vendostore.core.admin.inspecting.display import badge
from vendostore.core.auth.keys import DEFAULT_SCOPES, create_key, digest_of, revoke_key
from vendostore.core.models import ApiKey


class KeyFinder(Finder):
    subject = exact_field("Subject")
    name = exact_field("Name")


class KeyForm(forms.Form):
    name = forms.CharField(help_text="Recorded with each question that the key answers.")
    subject = forms.CharField(required=False, help_text="Whose data the key opens.")
    service = forms.BooleanField(
        label="Service key", required=False, help_text="Opens every subject's data, in place of one."
    )
    scopes = forms.MultipleChoiceField(
        choices=[
            ("read", "read: see threads, entries and questions"),
            ("write", "write: change and delete them, and ask questions"),
            ("answer", "answer: accept or decline questions"),
        ],
        initial=list(DEFAULT_SCOPES),
        widget=forms.CheckboxSelectMultiple,
        help_text="An agent whose key can answer can approve its own requests.",
    )
    may_ask = forms.CharField(
        label="May ask",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="Other subjects that it may name as approvers, one a line.",
    )
    days = forms.IntegerField(
        label="Days until it expires",
        required=False,
        min_value=1,
        max_value=36_500,
        help_text="Leave empty for a key that lasts until it is revoked.",
    )

    def clean(self) -> None:
        # A forgotten subject must not make the widest key of all.
        if (
            "subject" not in self.errors
            and bool(self.cleaned_data["subject"]) == self.cleaned_data["service"]
        ):
            self.add_error("subject", "Give a subject or choose a service key, one of the two.")

    def make(self) -> str | None:
        """The new key, or None with the reason among the form's errors."""
        if not self.is_valid():
            return None
        given = self.cleaned_data
        try:
            return create_key(
                given["name"],
                subject=None if given["service"] else given["subject"],
                scopes=given["scopes"],
                ttl_seconds=given["days"] and given["days"] * DAY,
                may_ask=[line.strip() for line in given["may_ask"].split("\n") if line.strip()],
            )
        except (Invalid, AlreadyExists) as error:
            self.add_error(error.details.get("field", "name"), error.message)
            return None


class ApiKeyAdmin(ReadOnlyAdmin):
    list_display = ["name", "opens", "scope_list", "state", "created_at", "expires_at"]
    fields = ["state", "opens", "scope_list", "approvers", "created_at", "expires_at", "revoked_at"]
    ordering = ["-created_at", "-pk"]
    finder = KeyFinder
    row_actions = [
        Action(
            verb="revoke",
            done="revoked",
            consequence="It stops working within seconds, and so do the tokens that it minted.",
            run=lambda request, key: revoke_key(key.name),
            # A revoked key's name may belong to a newer key by now.
            applies=lambda key: key.revoked_at is None,
        )
    ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.allows(request, "add")

    @sensitive_variables()
    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = KeyForm(request.POST if request.method == "POST" else None, label_suffix="")
        secret = form.make()
        if secret is None:
            return self.render(
                request, "add.html", {"title": "New API key", "form": form, "verb": "Make key"}
            )
        key = ApiKey.objects.get(digest=digest_of(secret))
        record(request, key, ADDITION, "Made.")
        # In this reply alone: a redirect would have to park the key in a cookie or the session.
        shown = {"secret": secret, "usage": "Send it as Authorization: Bearer <key>."}
        return self.render(request, "secret.html", {"title": key.name, "row": key, **shown})

    @admin.display(description="subject")
    def opens(self, key: ApiKey) -> str:
        return badge("every subject", "waiting") if key.subject is None else self.owner(key)

    @admin.display(description="scopes")
    def scope_list(self, key: ApiKey) -> str:
        return key.scopes.replace(",", ", ")

    @admin.display(description="may ask")
    def approvers(self, key: ApiKey) -> str:
        return "anyone" if key.subject is None else key.may_ask.replace("\n", ", ") or "only its own subject"

    @admin.display(description="status")
    def state(self, key: ApiKey) -> str:
        if key.revoked_at:
            return badge("revoked", "bad")
        return (
            badge("expired")
            if key.expires_at and key.expires_at <= timezone.now()
            else badge("active", "good")
        )
