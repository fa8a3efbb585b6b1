"""Loaded by Schemathesis. It aims most requests at things that exist, and logs each reply's status."""

import importlib
import json
import os
import uuid
import zlib
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import schemathesis

import vendostore
from vendostore.contract.limits import Limits
from vendostore.contract.wire import SUBJECT_HEADER

ROUTES = {
    f"{route.method} /v1{route.path}": route
    for file in Path(__file__).parents[1].glob("*/route_cases.py")
    for route in importlib.import_module(f"tests.{file.parent.name}.route_cases").CASES
}
_SHORT_WAIT = 0.01

_store = vendostore.connect(os.environ["FUZZED_URL"], os.environ["FUZZED_KEY"])
_called = set()


@schemathesis.hook
def before_call(context, case, kwargs):
    label = case.operation.label
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if _SHORT_WAIT < float(case.query["wait"]) <= Limits().max_wait_seconds:
            case.query["wait"] = _SHORT_WAIT
    if isinstance(case.query, dict) and case.query.get("live") in ("sse", "long-poll"):
        case.query |= {"live": "long-poll", "timeout": _SHORT_WAIT}
    # The request decides, not a generator of ours, so that a failure can be replayed.
    dice = zlib.crc32(ascii((case.path_parameters, case.query, case.body)).encode())
    if label not in _called:
        _called.add(label)
        _make_real(case, ROUTES[label], kept_fields=0)
    elif dice % 4:
        _make_real(case, ROUTES[label], kept_fields=dice // 4 if dice % 4 > 1 else -1)


@schemathesis.hook
def after_call(context, case, response):
    with Path(os.environ["FUZZED_LOG"]).open("a") as log:
        print(json.dumps([case.operation.label, response.status_code]), file=log)


def _make_real(case, route, kept_fields):
    """Store what the route acts on, and lay some of the generated fields over a request that works."""
    ids = defaultdict(lambda: uuid.uuid4().hex)
    route.seed(_store, ids)
    case.path_parameters = {name: ids[name] for name in case.path_parameters}
    case.headers.pop(SUBJECT_HEADER, None)
    if not kept_fields:
        for name in [name for name in case.headers if name.startswith(("Stream-", "Producer-"))]:
            del case.headers[name]
    case.query = _overlay(route.query, case.query, kept_fields)
    if (body := route.body(ids) if callable(route.body) else route.body) is not None or not kept_fields:
        case.body = _overlay(body or {}, case.body, kept_fields)
        case.media_type = "application/json"


def _overlay(working, generated, kept_fields):
    """`kept_fields` has a bit for each generated field."""
    if not isinstance(generated, dict):
        return generated if kept_fields else working
    return working | {name: generated[name] for n, name in enumerate(generated) if kept_fields >> n & 1}
