"""Probes for load balancers. They need no key and tell nothing about the data."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from vendostore.contract import wire
from vendostore.contract.errors import Unavailable
from vendostore.core.database import borrowing, rows
from vendostore.core.domains import domains
from vendostore.core.rest.replies import json_reply


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    return json_reply(wire.dumps({"status": "ok"}))


@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """Only the database decides: without the rest the store is slower or partial, but right."""
    try:
        borrowing(rows)("SELECT FROM vendostore_session LIMIT 0")
        report = {"database": "ok"}
    except Unavailable:
        report = {"database": "unavailable"}
    for domain in domains():
        report.update(domain.readiness())
    return json_reply(wire.dumps(report), 200 if report["database"] == "ok" else 503)
