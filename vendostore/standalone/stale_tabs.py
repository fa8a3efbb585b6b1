"""Forms in a tab that is older than the browser's latest login, which replaced their CSRF token."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from elicitation.inbox.access import is_from_own_page
from elicitation.inbox.pages import render_page

_FORMS = ("login", "logout", "admin:login", "admin:logout")


def log_in_and_out(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware. No other site can set `Origin`, so for these forms it stands in for the token."""

    def serve(request: HttpRequest) -> HttpResponse:
        if request.method == "POST" and request.path in map(reverse, _FORMS) and is_from_own_page(request):
            request.csrf_processing_done = True  # type: ignore[attr-defined]
        return respond(request)

    return serve


def refused(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Any other form may have been filled in for another user, so it is refused, in plain words."""
    problem = (
        "Nothing was changed. The form is older than your latest login, came from another site, or was sent "
        "without cookies. Load its page again, and retry."
    )
    return render_page(request, "problem.html", {"problem": problem}, 403)
