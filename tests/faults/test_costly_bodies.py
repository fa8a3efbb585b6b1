"""Bodies that are within the size limit, and yet could cost a worker its memory or stall it."""

import json
import socket
import uuid
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.faults.usage import costs_under
from tests.support.waiting import race
from vendostore.contract import codec
from vendostore.contract.errors import LimitExceeded
from vendostore.contract.limits import MIB, Limits

MAX_BODY = Limits().max_body_bytes

tricky_text = st.text('"\\,[{a∀≜😀')
json_values = st.recursive(
    st.none() | st.integers() | tricky_text,
    lambda inner: st.lists(inner) | st.dictionaries(tricky_text, inner),
)


@pytest.fixture
def url():
    return f"/threads/{uuid.uuid4()}/messages"


def count_values(value):
    if not isinstance(value, list | dict):
        return 1
    return 1 + (sum(map(count_values, value.values() if isinstance(value, dict) else value)) or 1)


@given(json_values, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.integers(1, 9))
def test_values_are_counted_exactly_whatever_the_strings_hold(value, encoding, slice_length):
    body, count = json.dumps(value, ensure_ascii=False).encode(encoding), count_values(value)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(codec, "_SLICE", slice_length)
        codec.check_value_count(body, Limits(max_body_values=count))
        with pytest.raises(LimitExceeded):
            codec.check_value_count(body, Limits(max_body_values=count - 1))


@pytest.mark.parametrize("value", [b"[]", b"{}", b'"ab"', b"0.1", b'{"":0}'])
def test_a_body_full_of_tiny_values_is_refused_before_it_is_decoded(api, server, url, value):
    body = b'{"messages":[{"a":[%b0]}]}' % ((value + b",") * ((MAX_BODY - 30) // (len(value) + 1)))
    with costs_under(server, mebibytes=200, seconds=1.5):
        assert api.post(url, content=body).json()["error"]["details"]["limit"] == "max_body_values"


def test_mcp_refuses_such_a_body_too(api, server):
    body = b'{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":[%b0]}}' % (b"[]," * 2_000_000)
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    reply = api.post(f"{server.url}/mcp", content=body, headers=headers)
    assert (reply.status_code, "MAX_BODY_VALUES" in reply.text) == (400, True)


def test_many_large_bodies_at_once_take_turns_in_memory(api, server, url):
    body = b'{"messages": [{}]}'.ljust(12 * MIB)
    with costs_under(server, mebibytes=170, seconds=15):
        statuses = race(*[lambda: api.post(url, content=body).status_code] * 16)
    assert statuses == [200] * 16
    assert len(api.get(url).json()["items"]) == 16


def test_paused_large_uploads_hold_no_turn_and_little_memory(api, server, url):
    head = f"POST /v1{url} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {api.headers['Authorization']}\r\n"
    start = f"{head}Content-Length: {MAX_BODY}\r\n\r\n".encode() + b" " * 24 * MIB
    with costs_under(server, mebibytes=80, seconds=5), ExitStack() as paused:
        for _ in range(8):
            paused.enter_context(socket.create_connection(("127.0.0.1", server.port))).sendall(start)
        assert api.post(url, content=b'{"messages": [{}]}'.ljust(4 * MIB), timeout=15).status_code == 200
