"""Clients that read or send slowly take little of a worker's memory, and delay nobody."""

import socket
import uuid
from contextlib import ExitStack, suppress

import pytest
from websockets.frames import Frame, Opcode

from tests.elicitation.examples import approved
from tests.faults.usage import costs_under
from tests.support.servers import api_client, make_key
from tests.support.waiting import race, wait_until
from vendostore.contract.limits import MIB

PAGE_BYTES = 30 * MIB


@pytest.fixture
def own_server(start_server):
    """Memory that other tests have used and freed would hide what these take."""
    return start_server(mcp=True)


def large_thread(store, text=""):
    id = uuid.uuid4().hex
    store.threads.append(id, [{"text": text.ljust(PAGE_BYTES // 1_000 + 1)}] * 1_000)
    return f"/threads/{id}/messages"


def large_session(store, text=""):
    store.knowledge.put_many("s", [{"content": text.ljust(MIB), "index": False}] * 30)
    return "/sessions/s/entries"


def begin(stack, server, request):
    client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=60))
    with suppress(ConnectionError):  # The server may have refused it already.
        client.sendall(request)
    return client


def is_open(client):
    established = 1
    return client.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] == established


def bytes_until_the_end(client):
    count = 0
    with suppress(ConnectionResetError):
        while data := client.recv(MIB):
            count += len(data)
    return count


def test_readers_that_stall_on_large_pages_hold_little_memory_and_are_dropped(own_server, local, subject):
    path, key = large_thread(local), make_key(subject)
    request = f"GET /v1{path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n\r\n".encode()
    with ExitStack() as stack, api_client(own_server, f"not-{subject}") as other:
        with costs_under(own_server, mebibytes=380, seconds=20):
            stalled = [begin(stack, own_server, request) for _ in range(40)]
            assert other.get("/threads", timeout=5).status_code == 200
            statuses = [client.recv(12).split()[1] for client in stalled]
        served = [client for client, status in zip(stalled, statuses, strict=True) if status == b"200"]
        assert served and set(statuses) <= {b"200", b"429", b"503"}
        wait_until(lambda: not any(map(is_open, served)), timeout=40)
        assert all(bytes_until_the_end(client) < PAGE_BYTES for client in served)


@pytest.mark.parametrize(
    ("fill", "subjects", "text"), [(large_thread, 1, ""), (large_thread, 4, "😀"), (large_session, 4, "")]
)
def test_many_reads_of_large_pages_take_turns_in_memory(own_server, local, subject, fill, subjects, text):
    names = [f"{subject}-{number}" for number in range(subjects)]
    readers = [(api_client(own_server, name), fill(local.as_subject(name), text)) for name in names]

    def read(api, path):
        with api.stream("GET", path) as reply:
            return sum(map(len, reply.iter_raw()))

    with costs_under(own_server, mebibytes=380, seconds=20):
        sizes = race(*[lambda each=each: read(*each) for each in readers * (16 // subjects)])
    for api, _ in readers:
        api.close()
    assert min(sizes) > PAGE_BYTES


@pytest.mark.parametrize("path", ["/v1/threads", "/mcp"])
def test_uploads_with_no_key_are_refused_before_their_bodies(server, path):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2 * MIB}\r\n\r\n".encode()
    with costs_under(server, mebibytes=150, seconds=5), ExitStack() as stack:
        for _ in range(400):
            assert begin(stack, server, head + b" " * MIB).recv(12) == b"HTTP/1.1 401"


@pytest.mark.parametrize("path", ["/healthz", "/metrics", "/admin/login/"])
def test_routes_that_need_no_key_take_no_large_body(server, path):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2 * MIB}\r\n\r\n".encode()
    with ExitStack() as stack:
        assert begin(stack, server, head).recv(12) == b"HTTP/1.1 413"


def test_waiters_for_a_large_outcome_that_stall_hold_little_memory_and_are_dropped(
    own_server, local, subject
):
    approved(local.elicitation, "call")
    head = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {make_key(subject)}\r\n"
    poll = f"GET /v1/elicitations/call/execution?wait=60 {head}\r\n".encode()
    upgrade = (
        f"GET /v1/ws {head}Upgrade: websocket\r\nConnection: Upgrade\r\n"
        f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n"
    )
    subscribe = Frame(Opcode.TEXT, b'{"type": "subscribe", "topic": "execution", "id": "call"}')
    with ExitStack() as stack, costs_under(own_server, mebibytes=380, seconds=20):
        polls = [begin(stack, own_server, poll) for _ in range(25)]
        sockets = [begin(stack, own_server, upgrade.encode()) for _ in range(25)]
        for client in sockets:
            assert client.recv(1_000).startswith(b"HTTP/1.1 101")
            client.sendall(subscribe.serialize(mask=True))
            assert b"subscribed" in client.recv(1_000)
        local.elicitation.publish_fallback_result("call", success=True, result="a" * 15 * MIB)
        assert b"HTTP/1.1 200" in {client.recv(12) for client in polls}
        wait_until(lambda: not any(map(is_open, sockets)), timeout=60)
