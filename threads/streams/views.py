"""Streams without the ASGI wrapper. Each append has its own commit, and a long poll holds a thread."""

import contextlib

from django.http import HttpRequest, HttpResponse

from threads.streams import protocol
from threads.streams.protocol import SAFE_HEADERS, Reply, Request
from threads.streams.store import StreamStore
from vendostore.contract.errors import Unsupported
from vendostore.contract.wire import SUBJECT_HEADER
from vendostore.core.auth import credentials
from vendostore.core.auth.principals import Principal
from vendostore.core.http.requests import body_of, check_wsgi_target


def view(request: HttpRequest, name: str) -> HttpResponse:
    try:
        reply = _answer(request, name.removesuffix("/"))
    except Exception as error:
        reply = protocol.refusal(error)
    response = HttpResponse(reply.body, status=reply.status, headers=SAFE_HEADERS | reply.headers)
    if "content-type" not in reply.headers:
        del response["Content-Type"]
    return response


def _answer(given: HttpRequest, name: str) -> Reply:
    def authenticate() -> Principal:
        return credentials.from_headers(given.headers.get("Authorization"), given.headers.get(SUBJECT_HEADER))

    store = StreamStore(authenticate())
    check_wsgi_target(given)
    headers = {header.lower(): value for header, value in given.headers.items()}
    request = Request(str(given.method), name, given.META.get("QUERY_STRING", ""), headers)
    protocol.check_supported(request)
    if request.method != "GET" or not (read := protocol.parse_read(request)).live:
        return protocol.answer(store, request, body_of(given), given.build_absolute_uri(given.path))
    if read.live == "sse":
        raise Unsupported("live=sse needs a server with vendostore's ASGI wrapper. Use live=long-poll here.")
    with contextlib.closing(store.feed(name, read.offset)) as feed:
        chunk = feed.next(read.seconds)
    authenticate()
    return protocol.chunk_reply(request, read, chunk)
