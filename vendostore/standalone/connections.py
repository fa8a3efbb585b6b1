"""The connections of `serve`. Only the server itself can hang up on a client that has stopped reading."""

import asyncio
import contextlib
import socket
import struct

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from vendostore.core.http.turns import STALL_SECONDS

_LAST_CHANCE_SECONDS = 1


class _DropsStalledReaders(asyncio.Protocol):
    transport: asyncio.Transport
    _stall: asyncio.TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._stall = asyncio.get_running_loop().call_later(STALL_SECONDS, self._reset)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._stall:
            self._stall.cancel()
            self._stall = None

    def shutdown(self) -> None:
        """The server is stopping, and would wait out its whole grace for a client that has stalled."""
        super().shutdown()  # type: ignore[misc]  # uvicorn's protocols have it
        asyncio.get_running_loop().call_later(_LAST_CHANCE_SECONDS, self._reset_if_stalled)

    def _reset_if_stalled(self) -> None:
        if self._stall:
            self._reset()

    def _reset(self) -> None:
        # After a plain close, the kernel would keep what is unsent for as long as the client cares to stall.
        with contextlib.suppress(OSError, AttributeError):
            at_once = struct.pack("ii", 1, 0)
            self.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, at_once)
        self.transport.abort()


class Connection(_DropsStalledReaders, HttpToolsProtocol):
    pass


class SocketConnection(_DropsStalledReaders, WebSocketsSansIOProtocol):
    pass
