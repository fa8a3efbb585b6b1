import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.test import RequestFactory

from tests.support.servers import bearer, make_key
from tests.support.waiting import wait_until
from vendostore.core.db import atomic, rows
from vendostore.core.http import health
from vendostore.standalone.embedded.backend import base
from vendostore.standalone.embedded.errors import EmbeddedError


def readiness():
    reply = health.readyz(RequestFactory().get("/readyz"))
    return reply.status_code, json.loads(reply.content)


def failing(error):
    def fail(*arguments, **options):
        raise error

    return fail


def test_probes_answer_while_the_database_holds_every_request(server, local, api, web):
    def probe(path):
        started = time.monotonic()
        reply = web.get(server.url + path, headers={"Host": "10.0.0.7"})
        assert time.monotonic() - started < 4.5
        return reply

    callers = [bearer(make_key(f"caller-{n}")) for n in range(20)]
    assert probe("/readyz").json().items() >= {"database": "ok", "redis": "ok"}.items()
    with ThreadPoolExecutor(20) as pool, atomic():
        rows("LOCK TABLE vendostore_sessions")
        for headers in callers:
            pool.submit(api.get, "/sessions", headers=headers)
        wait_until(lambda: rows("SELECT count(*) FROM pg_locks WHERE NOT granted")[0][0] >= 8)
        replies = [probe("/readyz") for _ in range(6)]
        assert {(each.status_code, each.json()["database"]) for each in replies} == {(503, "unavailable")}
        assert probe("/healthz").status_code == 200
    wait_until(lambda: probe("/readyz").status_code == 200)


def test_embedded_servers_that_do_not_start_are_not_ready(database, monkeypatch, caplog):
    monkeypatch.setattr(base, "attach", failing(EmbeddedError("The disk is full.")))
    status, report = readiness()
    assert (status, report["database"]) == (503, "unavailable")
    assert "The disk is full." in caplog.text


@pytest.mark.parametrize(
    ("statement", "state"),
    [("SET LOCAL transaction_read_only = on", "read-only"), ("SET LOCAL search_path = ''", "unavailable")],
    ids=["a standby", "no tables"],
)
def test_a_database_that_answers_but_cannot_serve_is_not_ready(database, monkeypatch, statement, state):
    def query(sql):
        with atomic():
            rows(statement)
            return rows(sql)

    monkeypatch.setattr(health, "rows", query)
    status, report = readiness()
    assert (status, report["database"]) == (503, state)


def test_a_fault_in_an_optional_service_is_reported_and_does_not_decide(database, monkeypatch):
    monkeypatch.setattr(apps.get_app_config("vendostore_elicitation"), "readiness", failing(KeyError()))
    status, report = readiness()
    assert (status, report["elicitation"]) == (200, "unavailable")
