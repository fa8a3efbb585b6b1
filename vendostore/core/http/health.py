"""Probes for load balancers. They need no key and tell nothing about the data."""

import logging
import threading
import time

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from vendostore.contract import wire
from vendostore.contract.errors import Unavailable
from vendostore.core.db import borrowing, rows
from vendostore.core.domains import domains
from vendostore.core.http.replies import json_reply

logger = logging.getLogger("vendostore")

_PATIENCE_SECONDS = 2.0
# Fails without our tables, and is true on a standby.
_IS_READ_ONLY = (
    "SELECT current_setting('transaction_read_only')::bool, (SELECT 1 FROM vendostore_sessions LIMIT 0)"
)


class _Check(threading.Thread):
    """One look at the database. It has a thread of its own, as no timeout ends a query to a frozen server."""

    def __init__(self) -> None:
        super().__init__(name="vendostore-readiness", daemon=True)
        self._deadline = time.monotonic() + _PATIENCE_SECONDS
        self._state = "unavailable"
        self.start()

    def state(self) -> str:
        self.join(max(0.0, self._deadline - time.monotonic()))
        return self._state

    def run(self) -> None:
        # Twice, because the first may draw a connection from before a restart.
        for _ in range(2):
            try:
                self._state = "read-only" if borrowing(rows)(_IS_READ_ONLY)[0][0] else "ok"
                return
            except Unavailable as error:
                logger.warning("Not ready: %s", error)
            except Exception:
                return logger.exception("The database cannot be used")


_check: _Check | None = None
_starting = threading.Lock()


def _database_state() -> str:
    """Probes share a check that is under way, so a frozen database holds one thread however many come."""
    global _check
    with _starting:
        if _check is None or not _check.is_alive():
            _check = _Check()
        check = _check
    return check.state()


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    return json_reply(wire.dumps({"status": "ok"}))


@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """Only the database decides: without the rest the store is slower or partial, but right."""
    report = {"database": _database_state()}
    for domain in domains():
        try:
            report.update(domain.readiness())
        except Exception:
            logger.exception("The app %s cannot tell its state", domain.name)
            report[domain.name] = "unavailable"
    return json_reply(wire.dumps(report), 200 if report["database"] == "ok" else 503)
