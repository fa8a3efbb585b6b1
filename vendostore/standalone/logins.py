"""A limit on guessing passwords, kept in PostgreSQL so that all workers share it.

It sits in the authentication backend, so every login form has it. A browser that has logged in before
carries a cookie and has counters of its own, which no stranger's guesses can fill.
"""

import ipaddress
import math
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.backends import BaseBackend, ModelBackend
from django.core.exceptions import ValidationError
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac
from django.views.decorators.debug import sensitive_variables

from vendostore.core.db import atomic, load_sql, rows
from vendostore.standalone.models import LoginCounter

WINDOW = timedelta(minutes=15)
# Failures in a window. A refused try counts nowhere, so one address cannot fill a username's counter.
LIMITS = {
    "username at one address": 5,
    "address": 30,
    "username": 100,
    "known browser": 10,
    "user's known browsers": 100,
}

_COOKIE_AGE = timedelta(days=365)
# What the backend leaves in `request.META` for the middleware.
_RETRY_AFTER = "vendostore.retry_after"
_LOGGED_IN = "vendostore.logged_in"
_SWEEP = 100


class LimitedBackend(ModelBackend):
    @sensitive_variables()
    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> Any:
        if request is None or username is None:
            return super().authenticate(request, username, password, **kwargs)
        counters = _counters(request, username)
        # Counted as a failure before the slow check, so that guesses sent together cannot pass the limit.
        _count(request, counters)
        user = super().authenticate(request, username, password, **kwargs)
        if user is not None:
            for key in counters.values():
                LoginCounter.objects.filter(pk=key, failures__gt=0).update(failures=F("failures") - 1)
            request.META[_LOGGED_IN] = username
        _sweep()
        return user

    # The model backend's own would go round `authenticate`.
    aauthenticate = BaseBackend.aauthenticate  # type: ignore[assignment]


def login_middleware(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Marks a refused login as 429, and a browser that logged in as known."""

    def serve(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        if seconds := request.META.get(_RETRY_AFTER):
            response.status_code = 429
            response.headers["Retry-After"] = seconds
        elif username := request.META.get(_LOGGED_IN):
            response.set_signed_cookie(
                _cookie_name(username),
                secrets.token_hex(16),
                salt=username,
                max_age=_COOKIE_AGE,
                secure=settings.SESSION_COOKIE_SECURE or request.is_secure(),
                httponly=True,
                samesite="Lax",
            )
        return response

    return serve


def _counters(request: HttpRequest, username: str) -> dict[str, str]:
    """The keys that this try counts against, by kind."""
    if browser := request.get_signed_cookie(_cookie_name(username), None, salt=username, max_age=_COOKIE_AGE):
        parts = {"known browser": [browser], "user's known browsers": [username]}
    else:
        address = _network(request.META.get("REMOTE_ADDR", ""))
        parts = {"username at one address": [username, address], "address": [address], "username": [username]}
    return {kind: _digest(kind, *values) for kind, values in parts.items()}


def _count(request: HttpRequest, counters: dict[str, str]) -> None:
    params = {"kinds": list(counters), "keys": list(counters.values()), "window": WINDOW}
    with atomic():
        counts = rows(load_sql("vendostore.standalone", "count_login"), params)
        if waits := [seconds for kind, failures, seconds in counts if failures > LIMITS[kind]]:
            request.META[_RETRY_AFTER] = max(waits)
            minutes = math.ceil(max(waits) / 60)
            # Login forms show it as their own error. Raising it here also takes the count back.
            raise ValidationError(
                f"Too many failed logins. Try again in {minutes} minute{'s' * (minutes > 1)}.", code="limited"
            )


def _sweep() -> None:
    """Each try removes more ended counters than it can add, so the table stays small."""
    with atomic():
        ended = LoginCounter.objects.expired().select_for_update(skip_locked=True)
        LoginCounter.objects.filter(pk__in=list(ended.values_list("pk", flat=True)[:_SWEEP])).delete()


def _network(address: str) -> str:
    """One IPv6 customer has a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


def _cookie_name(username: str) -> str:
    return f"known_{_digest('cookie', username)[:12]}"


def _digest(*parts: str) -> str:
    return salted_hmac("vendostore.logins", ascii(parts), algorithm="sha256").hexdigest()
