"""A browser's token that opens only some threads and streams, and its renewal on an open socket."""

import uuid
from collections import defaultdict

import pytest

import vendostore
from tests.elicitation.examples import open_socket
from tests.support.servers import bearer
from tests.test_routes import CASES, send
from vendostore.contract.errors import Invalid
from vendostore.core.auth.principals import SCOPES


def is_opened(case):
    named = case.path.startswith(("/threads/{thread_id}", "/stream/"))
    return named and not any(part in case.path for part in ("/run", "/fork", "/checkpoints"))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_it_opens_what_it_names_and_nothing_else(case, api, local, remote):
    ids = defaultdict(lambda: uuid.uuid4().hex)
    case.seed(local, ids)
    before = case.snapshot(local, ids)
    thread, stream = ids["thread_id"], ids["name"]
    for reach in {"threads": []}, {"threads": [stream, "other"], "streams": [thread, stream[:-1]]}:
        token = remote.mint_token(SCOPES, **reach).token
        assert send(api, case, ids, headers=bearer(token)).status_code == 403
    assert case.snapshot(local, ids) == before

    token = remote.mint_token(SCOPES, threads=[thread], streams=[stream]).token
    reply = send(api, case, ids, headers=bearer(token))
    assert reply.is_success if is_opened(case) else reply.status_code == 403


def test_on_a_socket_it_opens_only_its_threads(server, remote):
    with open_socket(server, remote.mint_token(SCOPES, threads=["mine"]).token) as socket:
        for topic, id in ("thread", "other"), ("inbox", None), ("result", "mine"), ("execution", "mine"):
            socket.send(type="subscribe", topic=topic, id=id)
            assert socket.next()["error"]["code"] == "forbidden"
        socket.subscribe("thread", "mine")


@pytest.mark.parametrize("threads", ["abc", [7], [uuid.uuid4().hex * 7] * 50], ids=range(3))
def test_a_bad_list_is_refused(remote, threads):
    with pytest.raises(Invalid, match="threads"):
        remote.mint_token(["read"], threads=threads)


def test_a_renewed_socket_outlives_its_first_token_with_its_subscriptions(start_server, service_key, local):
    server, id = start_server(env={"VENDOSTORE_SOCKET_RECHECK_SECONDS": "0.1"}), local.threads.create().id
    with vendostore.connect(server.url, service_key, subject=local.subject) as backend:
        later, wider = backend.mint_token(["read"], threads=[id]), backend.mint_token(["read"])
        first = backend.mint_token(["read"], 3, threads=[id])
    with open_socket(server, first.token) as renewed, open_socket(server, first.token) as left:
        renewed.subscribe("thread", id)
        assert renewed.next()["type"] == "changes"
        for token, code in (wider.token, "forbidden"), ("vst_forged", "unauthenticated"):
            left.send(type="auth", token=token)
            assert left.next()["error"]["code"] == code
        renewed.send(type="auth", token=later.token)
        assert renewed.next() == {"type": "renewed"}

        assert left.close_code() == 4401
        for text in "one", "two":
            local.threads.append(id, [{"text": text}])
            assert renewed.next()["changes"]["messages"][0]["message"] == {"text": text}
