"""The inbox's WebSocket. It takes the login cookie, and serves only the topic `inbox`."""

import functools
import io
from importlib import import_module

from django.conf import settings
from django.contrib.auth import get_user
from django.core.handlers.asgi import ASGIRequest
from django.db import connections
from django.http import HttpRequest

from elicitation.inbox.access import is_from_own_page, principals_of
from vendostore.contract.errors import Forbidden, Unauthenticated
from vendostore.core.auth.principals import Principal
from vendostore.core.db import borrowing
from vendostore.core.http.lanes import lanes, run
from vendostore.core.waiting.socket import Login, Socket, Topic


class InboxSocket(Socket):
    async def login(self) -> Login:
        scheme = "https" if self.scope.get("scheme") == "wss" else "http"
        request = ASGIRequest({**self.scope, "method": "GET", "scheme": scheme}, io.BytesIO())
        # Browsers send cookies with a socket that any site opens, and CORS does not apply.
        if not is_from_own_page(request):
            raise Forbidden("Only the inbox page may open this socket.")
        return functools.partial(run, lanes().keys, None, functools.partial(_logged_in, request))

    def topic(self, name: str) -> Topic:
        if name != "inbox":
            raise Forbidden("A login cookie opens only the topic inbox.")
        return super().topic(name)


@borrowing
def _logged_in(request: HttpRequest) -> list[Principal]:
    # A new session object each time, so that a logout shows.
    cookie = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(cookie)
    try:
        principals = principals_of(get_user(request))
    finally:
        connections.close_all()  # Users and sessions may live in another database than ours.
    if not principals:
        raise Unauthenticated("Log in.")
    return principals
