"""Streams over the Durable Streams protocol. A reader long-polls, which every host serves."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from vendostore.client.decoding import read_reply
from vendostore.client.operations import Remote
from vendostore.client.transport import CONNECT_SECONDS, Transport
from vendostore.contract.errors import NotFound, VendostoreError
from vendostore.contract.stream_values import (
    JSON,
    NOW,
    START,
    Append,
    Appended,
    Chunk,
    Stream,
    check_append,
    check_content_type,
    check_label,
    check_lifetime,
    check_stream_name,
    is_json,
)
from vendostore.contract.streams import HOLD_SECONDS, Feed, Streams

_POLL_TIMEOUT = httpx.Timeout(HOLD_SECONDS + 10, connect=CONNECT_SECONDS)
# A HEAD can fail just before a GET succeeds, as when the stream is made between them.
_HEAD_TRIES = 3


class StreamsClient(Remote, Streams):
    def create(
        self,
        name: str,
        *,
        content_type: str = JSON,
        ttl_seconds: int | None = None,
        expires_at: datetime | None = None,
    ) -> Stream:
        target = _target(name)
        check_lifetime(ttl_seconds, expires_at)
        headers = {
            "Content-Type": check_content_type(content_type),
            "Stream-TTL": ttl_seconds,
            "Stream-Expires-At": expires_at and expires_at.isoformat(),
        }
        return _stream(name, self._send("PUT", target, headers))

    def get(self, name: str) -> Stream | None:
        for _ in range(_HEAD_TRIES):
            reply = self._http.send_raw("HEAD", _target(name), None, lambda reply: reply, repeatable=True)
            if reply.is_success:
                break
            # The refusal of a HEAD has no body to say why, and a mistyped URL must not read as no stream.
            try:
                self.read(name, NOW)
            except NotFound as error:
                if "route" in error.details:
                    raise
                return None
        return _stream(name, _checked(reply))

    def read(self, name: str, offset: str = START) -> Chunk:
        return _chunk(self._send("GET", _target(name, offset=check_label(offset, "offset"))))

    def delete(self, name: str) -> None:
        self._send("DELETE", _target(name), repeatable=False)

    def write(self, name: str, append: Append) -> Appended:
        target = _target(name)
        data, content_type, close, producer, seq = check_append(append)
        headers: dict[str, object] = {
            "Content-Type": content_type,
            "Stream-Closed": "true" if close else None,
            "Stream-Seq": seq,
        }
        if producer:
            headers |= zip(("Producer-Id", "Producer-Epoch", "Producer-Seq"), producer, strict=True)
        reply = self._send("POST", target, headers, data, repeatable=bool(producer) or not (data or seq))
        reached = reply.headers.get("Producer-Seq")
        return Appended(
            reply.headers["Stream-Next-Offset"],
            "Stream-Closed" in reply.headers,
            reply.status_code == 200 if producer else bool(data),
            None if reached is None else int(reached),
        )

    def feed(self, name: str, offset: str) -> Feed:
        return _Polls(self._http, check_stream_name(name), check_label(offset, "offset"))

    def _send(
        self,
        method: str,
        target: str,
        headers: Mapping[str, object] | None = None,
        content: bytes = b"",
        repeatable: bool = True,
    ) -> httpx.Response:
        given = {name: str(value) for name, value in (headers or {}).items() if value is not None}
        return self._http.send_raw(method, target, content, _checked, repeatable=repeatable, headers=given)


class _Polls(Feed):
    def __init__(self, http: Transport, name: str, offset: str) -> None:
        self._http, self._name, self._offset = http, name, offset
        self._async_client: httpx.AsyncClient | None = None

    def next(self, seconds: float) -> Chunk:
        with self._http.connections.reaching():
            return self._advance(self._http.connections.client.get(**self._request(seconds)))

    async def anext(self, seconds: float) -> Chunk:
        self._async_client = self._async_client or httpx.AsyncClient(verify=self._http.connections.verify)
        with self._http.connections.reaching():
            return self._advance(await self._async_client.get(**self._request(seconds)))

    def close(self) -> None:
        """The blocking polls use the store's connections."""

    async def aclose(self) -> None:
        if self._async_client:
            await self._async_client.aclose()

    def _request(self, seconds: float) -> dict[str, Any]:
        # "now" is turned into an offset first: a poll from it that broke off would lose what came meanwhile.
        hold = 0 if self._offset == NOW else seconds
        target = _target(self._name, live="long-poll", offset=self._offset, timeout=f"{hold:.3f}")
        url = self._http.connections.root + target
        return {"url": url, "headers": self._http.headers, "timeout": _POLL_TIMEOUT}

    def _advance(self, reply: httpx.Response) -> Chunk:
        chunk = _chunk(_checked(reply))
        self._offset = chunk.offset
        return chunk


def _checked(reply: httpx.Response) -> httpx.Response:
    if not reply.is_success:
        read_reply(reply)
    if reply.request.method != "DELETE" and "Stream-Next-Offset" not in reply.headers:
        raise VendostoreError(f"{reply.url.netloc.decode()} answered, but not as vendostore does.")
    return reply


def _target(name: str, **query: str) -> str:
    path = f"/stream/{quote(check_stream_name(name))}"
    return f"{path}?{urlencode(query)}" if query else path


def _stream(name: str, reply: httpx.Response) -> Stream:
    ttl, expiry = reply.headers.get("Stream-TTL"), reply.headers.get("Stream-Expires-At")
    return Stream(
        name=name,
        content_type=reply.headers["Content-Type"],
        offset=reply.headers["Stream-Next-Offset"],
        closed="Stream-Closed" in reply.headers,
        ttl_seconds=None if ttl is None else int(ttl),
        expires_at=None if expiry is None else datetime.fromisoformat(expiry),
    )


def _chunk(reply: httpx.Response) -> Chunk:
    content_type = reply.headers.get("Content-Type", "")
    return Chunk(
        data=reply.content or (b"[]" if is_json(content_type) else b""),
        content_type=content_type,
        offset=reply.headers["Stream-Next-Offset"],
        up_to_date="Stream-Up-To-Date" in reply.headers,
        closed="Stream-Closed" in reply.headers,
    )
