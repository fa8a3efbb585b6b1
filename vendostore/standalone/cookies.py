"""Keeps a login made over HTTPS off plain HTTP, with nothing to set."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

Handler = Callable[[HttpRequest], HttpResponseBase]


def secure_over_https(get_response: Handler) -> Handler:
    """Middleware. Django's own setting is all or nothing, and would end logins on a local http:// server."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        # The browser's own word counts too, for a proxy whose forwarded headers are not trusted.
        if request.is_secure() or request.headers.get("Origin", "").startswith("https://"):
            for cookie in response.cookies.values():
                cookie["secure"] = True
        return response

    return respond
