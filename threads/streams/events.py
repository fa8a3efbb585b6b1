"""Chunks as server-sent events."""

import base64

from threads.streams.protocol import cursor_after
from vendostore.contract.stream_values import Chunk, WholeText, is_json, is_text

HEARTBEAT = b":\n\n"


class Events:
    """One connection's events. Each chunk makes a `data` event, unless it is empty, and a `control` event."""

    def __init__(self, content_type: str, cursor: int) -> None:
        self._is_binary = not (is_text(content_type) or is_json(content_type))
        self._cursor = cursor_after(cursor)
        # A CR LF that two appends share is one line end too.
        self._whole = WholeText(joins_line_ends=True)

    def headers(self) -> dict[str, str]:
        return {
            "content-type": "text/event-stream",
            "cache-control": "no-cache, no-store, no-transform",
            # nginx would otherwise keep the events until it has a buffer full.
            "x-accel-buffering": "no",
            **({"stream-sse-data-encoding": "base64"} if self._is_binary else {}),
        }

    def of(self, chunk: Chunk) -> bytes:
        chunk = self._whole.of(chunk)
        data, offset = chunk.data if chunk else b"", chunk.offset
        if self._is_binary:
            data = base64.b64encode(data)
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
