"""Ends calls that wait on a frozen server, whose kernel still acknowledges every packet.

A long query is no fault in itself, so a call is cut off only once a new connection gets no answer either.
"""

import contextlib
import os
import socket
import threading
import time
from typing import Any

import psycopg

from vendostore.contract.forks import PerProcess

_SUSPECT_SECONDS = 5.0
_PROBE_SECONDS = 5


class Watchdog(PerProcess):
    def _start_afresh(self) -> None:
        # When each borrowed connection's call began, by Django's wrapper.
        self._calls: dict[Any, float] = {}
        self._thread: threading.Thread | None = None

    def watch(self, wrapper: Any) -> None:
        self._calls[wrapper] = time.monotonic()
        if self._thread is None:
            thread = threading.Thread(target=self._run, name="vendostore-watchdog", daemon=True)
            thread.start()
            self._thread = thread

    def forget(self, wrapper: Any) -> None:
        self._calls.pop(wrapper, None)

    def _run(self) -> None:
        while True:
            time.sleep(_SUSPECT_SECONDS / 2)
            with contextlib.suppress(Exception):  # A connection can close at any point.
                if (waiting := self._waiting()) and not _answers(waiting[0]):
                    for wrapper in self._waiting():
                        with socket.socket(fileno=os.dup(wrapper.connection.fileno())) as line:
                            line.shutdown(socket.SHUT_RDWR)

    def _waiting(self) -> list[Any]:
        old = [
            each for each, began in self._calls.copy().items() if time.monotonic() - began > _SUSPECT_SECONDS
        ]
        active = psycopg.pq.TransactionStatus.ACTIVE
        return [
            each for each in old if each.connection and each.connection.pgconn.transaction_status == active
        ]


def _answers(wrapper: Any) -> bool:
    """A refusal is an answer too. A pooler accepts a connection by itself, so this also asks something."""

    def ask() -> None:
        try:
            with psycopg.connect(
                **{**wrapper.get_connection_params(), "connect_timeout": 2 * _PROBE_SECONDS}
            ) as line:
                line.execute("SELECT")
        except psycopg.Error:
            pass

    probe = threading.Thread(target=ask, name="vendostore-probe", daemon=True)
    probe.start()
    probe.join(_PROBE_SECONDS)
    return not probe.is_alive()


watchdog = Watchdog()
