"""`/v1/stream/{name}`: its two servers, and its entry in OpenAPI."""

from collections.abc import Iterable

from threads.streams import asgi, views
from vendostore.contract.codec import JsonObject
from vendostore.contract.fields import MAX_ID_LENGTH
from vendostore.contract.stream_values import JSON, START
from vendostore.core.http.endpoints import Endpoint

_HEADERS = {
    "Stream-Next-Offset": "Where the next read starts.",
    "Stream-Up-To-Date": "`true` if the reply reaches the stream's end.",
    "Stream-Closed": "`true` closes the stream. In a reply: it is closed, and this is its end.",
    "Stream-Cursor": "Send it as `cursor` with the next live read.",
    "Stream-TTL": "The stream expires after this many seconds with no read or write.",
    "Stream-Expires-At": "The stream expires at this RFC 3339 time.",
    "Stream-Seq": "Must sort after the last one that the stream was given.",
    "Stream-SSE-Data-Encoding": "`base64` in the events of a stream that is neither text nor JSON.",
    "Producer-Id": "With Producer-Epoch and Producer-Seq, makes the append take effect once.",
    "Producer-Epoch": "A later epoch fences off the earlier ones.",
    "Producer-Seq": "Counts the producer's appends from 0 in each epoch.",
    "Producer-Expected-Seq": "After a gap: the Producer-Seq that is next.",
    "Producer-Received-Seq": "After a gap: the Producer-Seq that was sent.",
    "ETag": "For If-None-Match.",
    "Location": "The new stream's URL.",
}
_TEXT = {"type": "string"}
_NAME = {
    "in": "path",
    "name": "name",
    "required": True,
    "description": "It may hold slashes, which are not percent-encoded.",
    "schema": {**_TEXT, "minLength": 1, "maxLength": MAX_ID_LENGTH},
    "example": "example-stream",
}
_QUERY = {
    "offset": {
        **_TEXT,
        "description": f"`{START}` for the start, `now` for the end, or a Stream-Next-Offset.",
    },
    "live": {**_TEXT, "enum": ["long-poll", "sse"], "description": "Wait for more. It needs `offset`."},
    "cursor": {**_TEXT, "description": "The last reply's Stream-Cursor."},
    "timeout": {"type": "number", "description": "Seconds to hold a long poll: 25 unless given."},
}
_CONTENT = {JSON: {"schema": {}, "example": {"text": "Hello"}}, "*/*": {}}
_END = ("Stream-Next-Offset", "Stream-Closed")
_SETTINGS = (*_END, "Stream-TTL", "Stream-Expires-At")
_PRODUCED = (*_END, "Producer-Epoch", "Producer-Seq")
_READ = (*_END, "Stream-Up-To-Date", "Stream-Cursor", "Stream-SSE-Data-Encoding", "ETag")


def _operation(
    name: str, about: str, repeatable: bool | str, replies: JsonObject, sent: Iterable[str] = ()
) -> JsonObject:
    headers = [
        {"in": "header", "name": each, "schema": {**_TEXT, "description": _HEADERS[each]}} for each in sent
    ]
    query = [
        {"in": "query", "name": key, "required": False, "schema": _QUERY[key]}
        for key in _QUERY
        if name == "read"
    ]
    return {
        "operationId": f"streams.{name}",
        "tags": ["streams"],
        "description": about,
        "x-repeatable": repeatable,
        "parameters": [_NAME, *query, *headers],
        "responses": replies,
        **({"requestBody": {"required": False, "content": _CONTENT}} if headers else {}),
    }


def _reply(about: str, headers: Iterable[str] = (), **more: object) -> JsonObject:
    described = {name: {"description": _HEADERS[name], "schema": _TEXT} for name in headers}
    return {"description": about, "headers": described, **more}


_OPERATIONS = {
    "put": _operation(
        "create",
        "Create a stream of the Durable Streams protocol, with the request's content type and any body.",
        True,
        {"201": _reply("Created.", (*_SETTINGS, "Location")), "200": _reply("It exists already.", _SETTINGS)},
        ("Stream-TTL", "Stream-Expires-At", "Stream-Closed"),
    ),
    "post": _operation(
        "append",
        "Commit the body at the stream's end. A JSON array adds each of its items.",
        "with Producer-Id",
        {
            "204": _reply("Done, or done before.", _PRODUCED),
            "200": _reply("A producer's new data.", _PRODUCED),
        },
        ("Stream-Closed", "Stream-Seq", "Producer-Id", "Producer-Epoch", "Producer-Seq"),
    ),
    "get": _operation(
        "read",
        "What follows an offset: at once, after a long poll, or as server-sent events.",
        True,
        {
            "200": _reply("Data.", _READ, content={**_CONTENT, "text/event-stream": {}}),
            "204": _reply("A long poll found nothing more.", _READ),
            "304": _reply("If-None-Match holds its ETag."),
            "410": _reply("The offset is of an earlier stream of this name."),
        },
    ),
    "head": _operation(
        "get", "The stream's settings and its end.", True, {"200": _reply("Done.", _SETTINGS)}
    ),
    "delete": _operation("delete", "Remove the stream.", False, {"204": _reply("Done.")}),
}

endpoint = Endpoint("stream", asgi.serve, views.view, _OPERATIONS, list(_HEADERS))
