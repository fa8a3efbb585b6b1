"""Ownership and scopes, for every route. A route with no case in a `route_cases.py` fails here."""

import importlib
import uuid
from collections import defaultdict
from pathlib import Path

import httpx
import jsonschema
import pytest

from tests.support.routes import SECRET
from tests.support.servers import api_client, bearer, make_key
from vendostore.core.auth.principals import SCOPES
from vendostore.core.http.endpoints import endpoints
from vendostore.core.http.openapi import openapi_schema
from vendostore.core.http.viewsets import route_patterns

CASES = [
    case
    for file in sorted(Path(__file__).parent.glob("*/route_cases.py"))
    for case in importlib.import_module(f"tests.{file.parent.name}.route_cases").CASES
]
every_route = pytest.mark.parametrize("case", CASES, ids=str)


@pytest.fixture
def ids():
    return defaultdict(lambda: uuid.uuid4().hex)


def send(client, case, ids, **options):
    body = case.body(ids) if callable(case.body) else case.body
    return client.request(case.method, case.path.format_map(ids), json=body, params=case.query, **options)


def test_every_route_has_a_case():
    routes = {
        f"{method.upper()} /{str(pattern.pattern).rstrip('/').replace('<', '{').replace('>', '}')}"
        for pattern in route_patterns()
        for method in pattern.callback.actions
        if method != "head"
    }
    routes |= {
        f"{method.upper()} {endpoint.url.removeprefix('/v1')}"
        for endpoint in endpoints().values()
        for method in endpoint.operations
    }
    assert routes == set(map(str, CASES))


@every_route
def test_the_owner_gets_the_reply_that_the_schema_describes(case, api, local, ids):
    case.seed(local, ids)
    reply = send(api, case, ids)
    assert reply.is_success, reply.text

    schema = openapi_schema()
    described = schema["paths"][f"/v1{case.path}"][case.method.lower()]["responses"][str(reply.status_code)]
    if "content" in described:
        reply_schema = described["content"]["application/json"]["schema"]
        jsonschema.validate(reply.json(), {**reply_schema, "components": schema["components"]})


@every_route
def test_another_subject_reads_nothing_and_changes_nothing(case, server, local, subject, ids):
    with api_client(server, f"not-{subject}") as stranger:
        when_absent = send(stranger, case, ids) if case.method in ("GET", "HEAD") else None
        case.seed(local, ids)
        before = case.snapshot(local, ids)
        assert SECRET in repr(before)
        reply = send(stranger, case, ids)

    assert reply.status_code < 500
    assert SECRET not in reply.text
    assert case.snapshot(local, ids) == before
    if when_absent is not None:
        assert (reply.status_code, reply.text) == (when_absent.status_code, when_absent.text)


@every_route
def test_a_key_without_the_scope_is_refused(case, api, local, subject, ids):
    case.seed(local, ids)
    before = case.snapshot(local, ids)

    for need in case.needs:
        if others := set(SCOPES) - set(need.split("|")):
            reply = send(api, case, ids, headers=bearer(make_key(subject, others)))
            assert reply.status_code == 403, need
            assert case.method == "HEAD" or reply.json()["error"]["code"] == "forbidden"
    with httpx.Client(base_url=api.base_url, verify=False) as anonymous:
        assert send(anonymous, case, ids).status_code == 401
    assert case.needs
    assert case.snapshot(local, ids) == before
