"""The Durable Streams protocol: from a request to a call of the store, and from its result to a reply."""

import logging
import random
import re
import time
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from threads.streams import content
from threads.streams.store import StreamStore
from vendostore.contract import wire
from vendostore.contract.errors import MethodNotAllowed, StreamClosed, Unsupported, VendostoreError, invalid
from vendostore.contract.fields import check_choice
from vendostore.contract.stream_values import (
    BINARY,
    NOW,
    RESERVED,
    START,
    Append,
    Appended,
    Chunk,
    Producer,
    Stream,
)
from vendostore.contract.streams import HOLD_SECONDS
from vendostore.core.conf import conf
from vendostore.core.http.replies import error_reply
from vendostore.core.http.routes import parse_query

logger = logging.getLogger("vendostore")

METHODS = ("PUT", "POST", "GET", "HEAD", "DELETE")
# Whatever a stream holds, no cache keeps it, and no browser shows or runs it as a page or a script of ours.
SAFE_HEADERS = {
    "cache-control": "no-store",
    "content-disposition": "attachment",
    "content-security-policy": "default-src 'none'; sandbox",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
}

_PRODUCER_HEADERS = ("producer-id", "producer-epoch", "producer-seq")
_FORK_HEADERS = ("stream-forked-from", "stream-fork-offset", "stream-fork-sub-offset")
_HEADER_BY_DETAIL = {
    "offset": "stream-next-offset",
    "epoch": "producer-epoch",
    "expected_seq": "producer-expected-seq",
    "received_seq": "producer-received-seq",
}
_INTEGER = re.compile(r"0|[1-9][0-9]{0,17}")
_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?")
# The protocol counts cursors in intervals from 9 October 2024.
_CURSOR_EPOCH, _CURSOR_SECONDS, _CURSOR_JITTER = 1_728_432_000, 20, 180


class Request(NamedTuple):
    method: str
    name: str
    query: str
    # By names in lower case.
    headers: Mapping[str, str]


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes = b""


class Read(NamedTuple):
    offset: str
    live: str | None
    cursor: int
    # How long a long poll is held.
    seconds: float


def check_supported(request: Request) -> None:
    if request.name.partition("/")[0] == RESERVED:
        raise Unsupported(
            "This server has no subscriptions. Follow a stream with live=sse or live=long-poll."
        )
    if request.method not in METHODS:
        raise MethodNotAllowed(f"This route takes {', '.join(METHODS)}.")
    if request.method == "PUT" and any(name in request.headers for name in _FORK_HEADERS):
        raise Unsupported("This server does not fork streams. Read the source, and append to a new stream.")
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise invalid("Content-Encoding", "is not supported: readers would get the encoded bytes")


def answer(store: StreamStore, request: Request, body: bytes, url: str) -> Reply:
    """Serve any request but a live read. It blocks."""
    if request.method == "PUT":
        return _create(store, request, body, url)
    if request.method == "POST":
        append = parse_append(request, body)
        return appended(append, store.write(request.name, append))
    if request.method == "GET":
        read = parse_read(request)
        return chunk_reply(request, read, store.read(request.name, read.offset))
    if request.method == "DELETE":
        store.delete(request.name)
        return Reply(204, {})
    if (stream := store.get(request.name)) is None:
        raise content.no_such_stream()
    return Reply(200, _describing(stream))


def parse_append(request: Request, body: bytes) -> Append:
    headers, producer = request.headers, None
    if not headers.keys().isdisjoint(_PRODUCER_HEADERS):
        id, epoch, seq = map(headers.get, _PRODUCER_HEADERS)
        if id is None or epoch is None or seq is None:
            raise invalid("Producer-Id", "and Producer-Epoch and Producer-Seq must be given together")
        producer = Producer(id, _integer(epoch, "Producer-Epoch"), _integer(seq, "Producer-Seq"))
    return Append(body, headers.get("content-type"), _closes(request), producer, headers.get("stream-seq"))


def appended(append: Append, result: Appended) -> Reply:
    headers = _at(result.offset, result.closed)
    if append.producer and result.producer_seq is not None:
        headers["producer-epoch"] = str(append.producer.epoch)
        headers["producer-seq"] = str(result.producer_seq)
    return Reply(200 if append.producer and result.added_data else 204, headers)


def parse_read(request: Request) -> Read:
    """The protocol has servers ignore the parameters that they do not know."""
    given = parse_query(request.query)
    if (live := given.get("live")) is not None:
        check_choice(live, "live", ("long-poll", "sse"))
        if "offset" not in given:
            raise invalid("offset", "is required for a live read")
    seconds = min(HOLD_SECONDS, conf().max_wait_seconds)
    if "timeout" in given:
        if not _SECONDS.fullmatch(given["timeout"]):
            raise invalid("timeout", "must be a number of seconds")
        seconds = min(float(given["timeout"]), conf().max_wait_seconds)
    cursor = given.get("cursor", "")
    return Read(given.get("offset", START), live, int(cursor) if _INTEGER.fullmatch(cursor) else 0, seconds)


def chunk_reply(request: Request, read: Read, chunk: Chunk) -> Reply:
    headers = {"content-type": chunk.content_type, **_at(chunk.offset, chunk.closed)}
    if chunk.up_to_date:
        headers["stream-up-to-date"] = "true"
    if read.live and not chunk.closed:
        headers["stream-cursor"] = str(cursor_after(read.cursor))
    if read.live and not chunk:
        return Reply(204, headers)
    if read.offset != NOW:
        state = ":c" if chunk.closed else "" if chunk.up_to_date else ":more"
        tag = headers["etag"] = f'"{read.offset}:{chunk.offset}{state}"'
        if tag in request.headers.get("if-none-match", ""):
            return Reply(304, headers)
    return Reply(200, headers, chunk.data)


def cursor_after(given: int) -> int:
    """It always moves on, so that no cache on the way can answer a poll with the reply to the last one."""
    current = int(time.time() - _CURSOR_EPOCH) // _CURSOR_SECONDS
    return current if given < current else given + random.randint(1, _CURSOR_JITTER)


def refusal(error: Exception) -> Reply:
    if not isinstance(error, VendostoreError):
        logger.error("A request failed", exc_info=error)
        error = VendostoreError("The server failed. Its log has the cause.")
    reply = error_reply(error)
    headers = {name.lower(): value for name, value in reply.items() if name != "Content-Length"}
    headers |= {
        name: str(error.details[key]) for key, name in _HEADER_BY_DETAIL.items() if key in error.details
    }
    if isinstance(error, StreamClosed):
        headers["stream-closed"] = "true"
    if isinstance(error, MethodNotAllowed):
        headers["allow"] = ", ".join(METHODS)
    is_too_large = error.details.get("limit") in ("max_append_bytes", "max_stream_bytes")
    return Reply(413 if is_too_large else reply.status_code, headers, reply.content)


def _create(store: StreamStore, request: Request, body: bytes, url: str) -> Reply:
    ttl, expiry = request.headers.get("stream-ttl"), request.headers.get("stream-expires-at")
    try:
        expires_at = None if expiry is None else datetime.fromisoformat(expiry.upper())
    except ValueError:
        raise invalid("Stream-Expires-At", "must be a time such as 2030-01-31T12:00:00Z") from None
    ttl_seconds = None if ttl is None else _integer(ttl, "Stream-TTL")
    content_type = request.headers.get("content-type") or BINARY
    stream, is_new = store.ensure(request.name, content_type, ttl_seconds, expires_at, body, _closes(request))
    return Reply(201, {**_describing(stream), "location": url}) if is_new else Reply(200, _describing(stream))


def _describing(stream: Stream) -> dict[str, str]:
    headers = {"content-type": stream.content_type, **_at(stream.offset, stream.closed)}
    if stream.ttl_seconds is not None:
        headers["stream-ttl"] = str(stream.ttl_seconds)
    if stream.expires_at:
        headers["stream-expires-at"] = wire.dumps(stream.expires_at).decode().strip('"')
    return headers


def _at(offset: str, closed: bool) -> dict[str, str]:
    return (
        {"stream-next-offset": offset, "stream-closed": "true"} if closed else {"stream-next-offset": offset}
    )


def _closes(request: Request) -> bool:
    return request.headers.get("stream-closed", "").lower() == "true"


def _integer(text: str, header: str) -> int:
    if not _INTEGER.fullmatch(text):
        raise invalid(header, "must be a whole number, in digits with no leading zero")
    return int(text)
