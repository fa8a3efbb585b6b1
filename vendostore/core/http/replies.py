"""JSON replies and errors."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from vendostore.contract import wire
from vendostore.contract.asgi import Send
from vendostore.contract.errors import NotFound, Unauthenticated, Unavailable, VendostoreError

_HEADERS = {
    "Content-Type": "application/json",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def json_reply(content: bytes, status: int = 200) -> HttpResponse:
    return HttpResponse(content, status=status, headers={**_HEADERS, "Content-Length": str(len(content))})


def error_reply(error: VendostoreError) -> HttpResponse:
    reply = json_reply(wire.dumps({"error": error.to_wire()}), error.http_status)
    if isinstance(error, Unauthenticated):
        reply["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, Unavailable):
        reply["Retry-After"] = error.details.get("retry_after", 1)
    return reply


async def send_reply(reply: HttpResponse, send: Send) -> None:
    headers = [(name.lower().encode(), value.encode("latin-1")) for name, value in reply.items()]
    await send({"type": "http.response.start", "status": reply.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": reply.content})


def no_such_route(path: str) -> NotFound:
    return NotFound("There is no such route. /openapi.json lists them.", route=path)


@csrf_exempt
def unknown_route(request: HttpRequest) -> HttpResponse:
    return error_reply(no_such_route(request.path))
