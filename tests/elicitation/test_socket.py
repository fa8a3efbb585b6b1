import pytest

from tests.elicitation.examples import ACCEPT, AWKWARD, accept, approved, open_socket, park
from tests.support.servers import make_key


@pytest.fixture
def socket(server, subject):
    with open_socket(server, make_key(subject)) as opened:
        yield opened


def test_an_answer_and_an_outcome_arrive_exactly_and_once(socket, local):
    for topic in ("result", "result", "execution"):
        socket.subscribe(topic, "c1")
    approved(local.elicitation, content=AWKWARD)
    frame = socket.next()
    assert (frame["type"], frame["id"], repr(frame["elicitation"]["content"])) == (
        "result",
        "c1",
        repr(AWKWARD),
    )

    local.elicitation.resume("c1", lambda *_: AWKWARD)
    outcome = {
        "type": "execution",
        "id": "c1",
        "execution": {"success": True, "result": AWKWARD, "error": None, "reason": None},
    }
    assert socket.next() == outcome
    socket.subscribe("execution", "c1")
    assert socket.next() == outcome


def test_nothing_arrives_after_unsubscribing_or_from_another_subject(socket, local, subject):
    for id in ("dropped", "foreign", "last"):
        socket.subscribe("result", id)
    socket.send(type="unsubscribe", topic="result", id="dropped")
    socket.subscribe("inbox")
    assert socket.next() == {"type": "inbox", "pending": []}
    socket.send(type="unsubscribe", topic="inbox")
    socket.subscribe("result", "last")

    approved(local.as_subject(f"not-{subject}").elicitation, "foreign")
    approved(local.elicitation, "dropped")
    approved(local.elicitation, "last")
    assert socket.next()["id"] == "last"


def test_the_inbox_follows_every_change(socket, local):
    questions = local.elicitation
    questions.set_pending("s2", "<script>", id="q1")
    socket.subscribe("inbox")
    assert [each["message"] for each in socket.next()["pending"]] == ["<script>"]
    for change, expected in [
        (lambda: park(questions), ["q1", "c1"]),
        (lambda: questions.set_pending("s2", "Other?", id="q2"), ["c1", "q2"]),
        (lambda: questions.publish_result("c1", None, ACCEPT), ["q2"]),
        (lambda: local.sessions.delete("s2"), []),
        (lambda: park(questions, "brief", ttl_seconds=1.5), ["brief"]),
        (lambda: None, []),
    ]:
        change()
        assert [each["id"] for each in socket.next()["pending"]] == expected


def test_malformed_frames_get_errors_and_the_socket_stays_open(socket):
    for raw in ("{", "[]", "null", "[" * 5000, " " * 20_000, b"\xff", '{"type": "subscribe", "\\ud83d": 1}'):
        socket.connection.send(raw)
        assert socket.next()["error"]["code"] in ("invalid", "limit_exceeded")
    for field, frame in [
        ("type", {"type": "publish", "topic": "result", "id": "a"}),
        ("topic", {"type": "subscribe", "topic": ["result"], "id": "a"}),
        ("id", {"type": "subscribe", "topic": "result"}),
        ("id", {"type": "unsubscribe", "topic": "result", "id": {}}),
        ("id", {"type": "subscribe", "topic": "inbox", "id": "someone else"}),
    ]:
        socket.send(**frame)
        assert socket.next()["error"]["details"]["field"] == field
    socket.subscribe("result", "a")


def test_subscriptions_are_limited(socket, local):
    for number in range(1001):
        socket.send(type="subscribe", topic="result", id=f"q{number}")
    *confirmed, refused = (socket.next() for _ in range(1001))
    assert {frame["type"] for frame in confirmed} == {"subscribed"}
    assert (refused["id"], refused["error"]["code"]) == ("q1000", "limit_exceeded")

    approved(local.elicitation, "q0")
    assert socket.next()["id"] == "q0"
    socket.subscribe("result", "q1000")


def test_each_topic_needs_its_scope(server, subject):
    for scope, topic, id in [
        ("write", "result", "a"),
        ("write", "inbox", None),
        ("answer", "execution", "a"),
    ]:
        with open_socket(server, make_key(subject, [scope])) as socket:
            socket.send(type="subscribe", topic=topic, id=id)
            assert socket.next()["error"]["code"] == "forbidden"


def test_a_browser_sends_its_token_in_the_first_frame(server, api, local, subject):
    park(local.elicitation)
    local.elicitation.publish_result("c1", None, accept("yes"))
    token = api.post("/tokens", json={"scopes": ["answer"]}).json()["token"]
    for credentials in ({"token": token}, {"token": make_key(None), "subject": subject}):
        with open_socket(server) as socket:
            socket.send(type="auth", **credentials)
            socket.subscribe("result", "c1")
            assert socket.next()["elicitation"]["content"] == "yes"


def test_without_valid_credentials_the_socket_closes(server, subject):
    key = make_key(subject)
    with open_socket(server, "vsk_wrong") as socket:
        assert socket.close_code() == 4401
    for first in (
        {"type": "subscribe", "topic": "inbox"},
        {"type": "auth", "token": "vst_\ud83d"},
        {"type": "auth", "token": 5},
        {"type": "auth", "token": key, "subject": "someone else"},
    ):
        with open_socket(server, query=f"?token={key}") as socket:
            socket.send(**first)
            assert socket.close_code() == 4401


def test_a_subscription_that_can_never_be_served_ends_with_an_error(socket, local):
    local.elicitation.set_pending("s2", "Go on?", id="plain")
    park(local.elicitation, "gone")
    local.sessions.delete("s1")
    for topic, id, details in [
        ("result", "gone", {"deleted": True}),
        ("execution", "plain", {"parked": False}),
    ] * 2:
        socket.subscribe(topic, id)
        frame = socket.next()
        assert (frame["type"], frame["topic"], frame["id"]) == ("error", topic, id)
        assert (frame["error"]["code"], frame["error"]["details"]) == ("not_found", details)
