"""What every page shares: its template engine, its static files and its headers.

They need nothing of the host's `TEMPLATES` or static files, so the inbox works as soon as it is routed.
"""

import functools
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.template import Engine, Library, RequestContext
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_safe

from elicitation.inbox import visible

_FOLDER = Path(__file__).parent
_STATIC_TYPES = {
    "inbox.css": "text/css",
    "inbox.js": "text/javascript",
    "keys.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}

register = Library()
register.filter(visible.prose)
register.filter(visible.exact)
register.filter(visible.json_html)


def render_page(
    request: HttpRequest, template: str, context: Mapping[str, Any], status: int = 200
) -> HttpResponse:
    user = request.user
    username = user.get_username() if user.is_authenticated else None
    shared = {"username": username, "csrf_cookie": settings.CSRF_COOKIE_NAME}
    html = _engine().get_template(template).render(RequestContext(request, {**context, **shared}))
    response = HttpResponse(html.encode(), "text/html; charset=utf-8", status, headers=_HEADERS)
    add_never_cache_headers(response)
    return response


@login_not_required
@require_safe
def static_file(request: HttpRequest, name: str) -> HttpResponse:
    if name not in _STATIC_TYPES:
        raise Http404
    headers = {"Cache-Control": "max-age=86400"}
    return HttpResponse(_read(name), f"{_STATIC_TYPES[name]}; charset=utf-8", headers=headers)


@register.simple_tag
def static_address(name: str) -> str:
    version = hashlib.sha256(_read(name)).hexdigest()[:10]
    return f"{reverse('vendostore:inbox-static', args=[name])}?v={version}"


@functools.cache
def _read(name: str) -> bytes:
    return (_FOLDER / f"static/{name}").read_bytes()


@functools.cache
def _engine() -> Engine:
    return Engine(dirs=[str(_FOLDER / "templates")], builtins=[__name__])
