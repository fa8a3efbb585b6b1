"""Each limit, at its default: the most that it allows works, and one more is refused quickly and cheaply."""

import dataclasses
import json

import pytest
from websockets.sync.client import connect

from tests.faults.limit_cases import CASES, FIXED_BOUNDS, accepted_call, new_id, object_of
from tests.faults.usage import costs_under
from threads.streams.models import Stream
from vendostore.contract.errors import Invalid, LimitExceeded
from vendostore.contract.limits import Limits
from vendostore.contract.stream_values import Producer

LIMITS = Limits()


@pytest.fixture(params=["local", "remote"])
def store(request, local):
    yield request.getfixturevalue(request.param)
    local.erase()


def refused_limit(reply):
    return reply.status_code, reply.json()["error"]["details"]["limit"]


def test_every_limit_is_tested_here():
    own_tests = {name.removeprefix("test_") for name in globals() if name.startswith("test_max_")}
    assert {*CASES, *own_tests} == {field.name for field in dataclasses.fields(Limits)}


@pytest.mark.parametrize(
    ("limit", "call"),
    [pytest.param(limit, call, id=f"{limit}-{call.__name__}") for limit in CASES for call in CASES[limit]],
)
def test_the_limit_is_allowed_and_one_more_is_refused_by_name(store, local, server, limit, call):
    maximum = getattr(LIMITS, limit)
    worker = None if store is local else server
    with costs_under(worker, mebibytes=200, seconds=2), pytest.raises(LimitExceeded) as refusal:
        call(store, maximum + 1)
    assert (refusal.value.details["limit"], refusal.value.details["maximum"]) == (limit, maximum)
    assert limit.upper() in refusal.value.message
    with costs_under(worker, mebibytes=400, seconds=10):
        call(store, maximum)


@pytest.mark.parametrize("bound", FIXED_BOUNDS)
def test_a_fixed_bound_is_allowed_and_one_more_is_refused(store, bound):
    call, maximum, field = FIXED_BOUNDS[bound]
    call(store, maximum)
    with pytest.raises(Invalid) as refusal:
        call(store, maximum + 1)
    assert refusal.value.details["field"].endswith(field)
    assert str(maximum) in refusal.value.message


def test_the_server_bounds_an_id_in_a_path_by_itself(api):
    assert api.put(f"/sessions/{'😀' * 255}", json={}).status_code == 200
    assert api.put(f"/sessions/{'😀' * 256}", json={}).json()["error"]["details"] == {"field": "session_id"}


@pytest.mark.parametrize("length", [255, 256, 1_000_000])
def test_a_long_title_is_cut_and_never_refused(store, length):
    assert store.threads.create(title="😀" * length).title == "😀" * 255


def test_max_body_bytes(api, server):
    body = b'{"messages": [{}]}'.ljust(LIMITS.max_body_bytes)
    with costs_under(server, mebibytes=20, seconds=1):
        for content in (body + b" ", iter([body, b" "])):
            reply = api.post(f"/threads/{new_id()}/messages", content=content)
            assert refused_limit(reply) == (413, "max_body_bytes")
    with costs_under(server, mebibytes=200, seconds=2):
        assert api.post(f"/threads/{new_id()}/messages", content=body).status_code == 200


def test_max_body_values(api, server):
    def send(values):
        # The body, its list, the message and the message's list are four of them.
        body = b'{"messages":[{"a":[%b0]}]}' % (b"0," * (values - 5))
        return api.post(f"/threads/{new_id()}/messages", content=body)

    with costs_under(server, mebibytes=50, seconds=1):
        assert refused_limit(send(LIMITS.max_body_values + 1)) == (400, "max_body_values")
    with costs_under(server, mebibytes=400, seconds=5):
        assert send(LIMITS.max_body_values).status_code == 200


def test_max_page_bytes(api, local, server):
    """A page ends early, and loses nothing by it."""
    half, thread = LIMITS.max_page_bytes // 2, new_id()
    local.threads.append(thread, [object_of(half), object_of(half), {}])
    with costs_under(server, mebibytes=300, seconds=3):
        page = api.get(f"/threads/{thread}/messages").json()
    assert [item["seq"] for item in page["items"]] == [0, 1]
    rest = api.get(f"/threads/{thread}/messages", params={"cursor": page["next_cursor"]}).json()
    assert ([item["seq"] for item in rest["items"]], rest["next_cursor"]) == ([2], None)
    assert len(local.threads.list(thread)) == 3
    local.erase()


def test_max_stream_bytes(api, local, subject):
    local.streams.create("s", content_type="text/plain")
    Stream.objects.of(subject).update(size=LIMITS.max_stream_bytes - 1)
    headers = {"Content-Type": "text/plain"}
    assert refused_limit(api.post("/stream/s", content="ab", headers=headers)) == (413, "max_stream_bytes")
    assert api.post("/stream/s", content="a", headers=headers).status_code == 204
    local.erase()


def test_max_stream_producers(remote, subject):
    remote.streams.create("s")
    Stream.objects.of(subject).update(producer_count=LIMITS.max_stream_producers - 1)
    remote.streams.append("s", [1], producer=Producer("last", 0, 0))
    with pytest.raises(LimitExceeded, match="MAX_STREAM_PRODUCERS"):
        remote.streams.append("s", [2], producer=Producer("one more", 0, 0))
    remote.streams.append("s", [3], producer=Producer("last", 1, 0))


def test_max_token_seconds(remote):
    assert remote.mint_token(["read"], LIMITS.max_token_seconds).token
    with pytest.raises(Invalid) as refusal:
        remote.mint_token(["read"], LIMITS.max_token_seconds + 1)
    assert refusal.value.details["limit"] == "max_token_seconds"


def test_max_wait_seconds(api, local):
    id = accepted_call(local)
    local.elicitation.publish_fallback_result(id, success=True)
    for path in (f"/elicitations/{id}", f"/elicitations/{id}/execution"):
        assert api.get(path, params={"wait": LIMITS.max_wait_seconds}).status_code == 200
    for path in ("/elicitations/absent", "/elicitations/absent/execution"):
        reply = api.get(path, params={"wait": LIMITS.max_wait_seconds + 0.001}, timeout=20)
        assert refused_limit(reply) == (400, "max_wait_seconds")


def test_max_subscriptions(api, server):
    headers = {"Authorization": api.headers["Authorization"]}
    with (
        costs_under(server, mebibytes=100, seconds=10),
        connect(server.ws_url, additional_headers=headers) as socket,
    ):
        frames = []
        for number in range(LIMITS.max_subscriptions + 1):
            socket.send(json.dumps({"type": "subscribe", "topic": "result", "id": str(number)}))
            frames.append(json.loads(socket.recv(30)))
    assert frames.pop()["error"]["details"]["limit"] == "max_subscriptions"
    assert {frame["type"] for frame in frames} == {"subscribed"}
