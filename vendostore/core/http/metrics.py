"""Counting the API's requests for Prometheus. Labels come from our routes, never from a request's text.

With `PROMETHEUS_MULTIPROC_DIR`, which `serve` sets, the counts live in mapped files there: any worker can
add up those of all, and they outlast a killed one.
"""

import functools
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, multiprocess
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from vendostore.contract.asgi import AsgiApp, AsgiScope, Message, Receive, Send
from vendostore.contract.errors import Forbidden, VendostoreError
from vendostore.core.auth import credentials
from vendostore.core.http.replies import error_reply

# Read now, as the library does.
_FOLDER = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_WAITS = re.compile(rb"(?:^|&)(wait|live)=")
# What nginx logs when the client leaves before the reply.
_CLIENT_LEFT = 499

_registry = CollectorRegistry()
_requests = Counter(
    "vendostore_requests", "Requests that have ended.", ("method", "route", "status"), registry=_registry
)
_seconds = Histogram(
    "vendostore_request_seconds",
    "Time from a request's start to its reply, long polls and live reads apart.",
    ("method", "route"),
    buckets=_BUCKETS,
    registry=_registry,
)
_waiting = Gauge(
    "vendostore_waiting",
    "Open sockets, long polls and live readers of streams.",
    ("kind",),
    multiprocess_mode="livesum",
    registry=_registry,
)
counting_socket = _waiting.labels("socket").track_inprogress
_BY_PARAMETER = {b"wait": _waiting.labels("long_poll"), b"live": _waiting.labels("stream")}
# `labels` checks and locks on each call.
_counter, _timer = functools.cache(_requests.labels), functools.cache(_seconds.labels)


async def counting_request(
    route: str, handler: AsgiApp, scope: AsgiScope, receive: Receive, send: Send
) -> None:
    status, started = _CLIENT_LEFT, time.perf_counter()

    async def note_status(message: Message) -> None:
        nonlocal status
        status = message.get("status", status)
        await send(message)

    if waits := scope["query_string"] and _WAITS.search(scope["query_string"]):
        _BY_PARAMETER[waits[1]].inc()
    try:
        await handler(scope, receive, note_status)
    except Exception:
        status = 500
        raise
    finally:
        method = scope["method"] if scope["method"] in _METHODS else "other"
        _counter(method, route, status).inc()
        if waits:
            _BY_PARAMETER[waits[1]].dec()
        else:
            _timer(method, route).observe(time.perf_counter() - started)


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    try:
        principal = credentials.from_headers(request.headers.get("Authorization"), None)
        if not principal.across_subjects:
            raise Forbidden("The metrics need a service key.")
    except VendostoreError as error:
        return error_reply(error)
    headers = {"Content-Type": CONTENT_TYPE_PLAIN_0_0_4, "Cache-Control": "no-store"}
    return HttpResponse(generate_latest(_Scrape()), headers=headers)


class _Scrape:
    def collect(self) -> Iterator[Metric]:
        return _of_all_workers(_FOLDER) if _FOLDER else _of_this_process()


def _of_all_workers(folder: str) -> Iterator[Metric]:
    for file in Path(folder).glob("gauge_livesum_*.db"):
        try:
            os.kill(int(file.stem.rpartition("_")[2]), 0)
        except OSError:
            # A dead worker's sockets died with it. Its counts stay.
            file.unlink(missing_ok=True)
    found = multiprocess.MultiProcessCollector(None, folder).collect()  # type: ignore[no-untyped-call]
    # A host project may keep metrics of its own in the folder.
    return (metric for metric in found if metric.name.startswith("vendostore_"))


def _of_this_process() -> Iterator[Metric]:
    """Other workers may answer the next scrape. The label keeps their counts from reading as resets."""
    for metric in _registry.collect():
        metric.samples = [
            sample._replace(labels={**sample.labels, "process": str(os.getpid())})
            for sample in metric.samples
            if not sample.name.endswith("_created")
        ]
        yield metric
