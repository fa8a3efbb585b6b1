"""The connections of `serve`. Only the server itself can hang up on a client that has stopped reading."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from vendostore.core.http.turns import STALL_SECONDS


class Connection(HttpToolsProtocol):
    _stall: asyncio.TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._stall = asyncio.get_running_loop().call_later(STALL_SECONDS, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._stall:
            self._stall.cancel()
