"""JSON replies and errors."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from vendostore.contract import wire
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
        reply["Retry-After"] = "1"
    return reply


@csrf_exempt
def unknown_route(request: HttpRequest) -> HttpResponse:
    return error_reply(NotFound("There is no such route. /openapi.json lists them.", route=request.path))
