import json

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.servers import Server


@pytest.fixture(scope="module")
def server(database):
    with Server(env={"VENDOSTORE_SOCKET_RECHECK_SECONDS": "0.1"}) as running:
        yield running


def open_socket(server, visitor, origin, path="/inbox/ws"):
    cookie = {"Cookie": f"sessionid={visitor.cookies['sessionid'].value}"}
    return connect(
        f"ws://127.0.0.1:{server.port}{path}", origin=origin, additional_headers=cookie, proxy=None
    )


def subscribe(socket, topic="inbox", **more):
    socket.send(json.dumps({"type": "subscribe", "topic": topic, **more}))
    return json.loads(socket.recv(30))


def assert_refused(action):
    with pytest.raises(ConnectionClosed) as closed:
        action()
    assert closed.value.rcvd.code == 4401


def test_the_socket_tells_of_all_the_users_subjects_and_serves_nothing_else(server, visitor, team):
    with open_socket(server, visitor, server.url) as socket:
        assert subscribe(socket)["type"] == "subscribed"
        assert json.loads(socket.recv(30))["pending"] == []
        question = team.elicitation.set_pending("s", "Ours?")
        assert [each["id"] for each in json.loads(socket.recv(30))["pending"]] == [question.id]
        assert subscribe(socket, "result", id=question.id)["error"]["code"] == "forbidden"


@pytest.mark.parametrize("origin", [None, "null", "http://127.0.0.1:1", "https://elsewhere.example"])
def test_another_origin_is_refused(server, visitor, origin):
    with open_socket(server, visitor, origin) as socket:
        assert_refused(lambda: subscribe(socket))


def test_the_cookie_does_not_open_the_apis_socket(server, visitor):
    with open_socket(server, visitor, server.url, "/v1/ws") as socket:
        assert_refused(lambda: subscribe(socket))


@pytest.mark.parametrize("event", ["logout", "deactivation", "new password", "leaving a group"])
def test_an_open_socket_ends_with_the_right_to_it(server, visitor, user, team, event):
    with open_socket(server, visitor, server.url) as socket:
        subscribe(socket)
        socket.recv(30)
        match event:
            case "logout":
                visitor.logout()
            case "deactivation":
                user.is_active = False
            case "new password":
                user.set_unusable_password()
            case "leaving a group":
                user.groups.clear()
        user.save()
        assert_refused(lambda: socket.recv(30))
