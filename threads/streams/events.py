"""Chunks as server-sent events."""

import base64
import codecs

from threads.streams import content
from threads.streams.protocol import cursor_after
from vendostore.contract.stream_values import Chunk, is_json

HEARTBEAT = b":\n\n"


class Events:
    """One connection's events. Each chunk makes a `data` event, unless it is empty, and a `control` event."""

    def __init__(self, content_type: str, cursor: int) -> None:
        self._is_text = content_type.startswith("text/")
        self._is_binary = not (self._is_text or is_json(content_type))
        self._cursor = cursor_after(cursor)
        # The start of a character whose end the next append may hold.
        self._held = b""

    def headers(self) -> dict[str, str]:
        return {
            "content-type": "text/event-stream",
            "cache-control": "no-cache, no-store, no-transform",
            # nginx would otherwise keep the events until it has a buffer full.
            "x-accel-buffering": "no",
            **({"stream-sse-data-encoding": "base64"} if self._is_binary else {}),
        }

    def of(self, chunk: Chunk) -> bytes:
        data, offset = chunk.data if chunk else b"", chunk.offset
        if self._is_binary:
            data = base64.b64encode(data)
        elif self._is_text:
            data, offset = self._whole_characters(chunk)
        state = b'"streamClosed":true' if chunk.closed else b'"streamCursor":"%d"' % self._cursor
        if chunk.up_to_date:
            state += b',"upToDate":true'
        control = b'event: control\ndata:{"streamNextOffset":"%b",%b}\n\n' % (offset.encode(), state)
        if not data:
            return control
        # Stored text cannot end its event, since each of its lines is marked. A parser drops one space.
        lines = b"\n" + data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = lines.replace(b"\n ", b"\n  ").replace(b"\n", b"\ndata:")
        return b"event: data%b\n\n%b" % (lines, control)

    def _whole_characters(self, chunk: Chunk) -> tuple[bytes, str]:
        data, end = self._held + chunk.data, (self._held + chunk.data[-3:])[-3:]
        unfinished = len(end) - codecs.utf_8_decode(end, "ignore", chunk.closed)[1]
        data, self._held = data[: len(data) - unfinished], data[len(data) - unfinished :]
        if not unfinished:
            return data, chunk.offset
        generation, position = content.read_offset(chunk.offset)
        assert generation is not None and position is not None
        return data, content.offset_of(generation, position - unfinished)
