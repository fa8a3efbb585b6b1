"""Values and short steps that the elicitation tests share."""

import json
import queue
from contextlib import contextmanager

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.servers import bearer

ACCEPT = {"status": "accept"}
DECLINE = {"status": "decline"}
CANCEL = {"status": "cancel"}

AWKWARD = {"zz": "a\u0000b", "b": {"yy": 1.0, "a": 9007199254740993}, "cut": "x\ud83d", "pad": "  padded  "}
PATIENCE = 30


def accept(content):
    return {"status": "accept", "content": content}


def form(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def park(questions, id="c1", tool_input=None, **options):
    return questions.set_pending_fallback(
        id, "s1", "refund", tool_input or {"order": 7}, "Refund?", **options
    )


def approved(questions, id="c1", content=None):
    park(questions, id)
    questions.publish_result(id, None, accept(content))


class Calls(queue.Queue):
    """A callback that keeps what it was given."""

    def __call__(self, value):
        self.put(value)

    def next(self):
        return self.get(timeout=PATIENCE)


class Socket:
    def __init__(self, connection):
        self.connection = connection

    def send(self, **frame):
        self.connection.send(json.dumps(frame))

    def next(self):
        return json.loads(self.connection.recv(PATIENCE))

    def close_code(self):
        with pytest.raises(ConnectionClosed) as closed:
            self.next()
        return closed.value.rcvd.code

    def subscribe(self, topic, id=None):
        self.send(type="subscribe", topic=topic, id=id)
        assert self.next() == {"type": "subscribed", "topic": topic, "id": id}


@contextmanager
def open_socket(server, key=None, query=""):
    headers = bearer(key) if key else {}
    with connect(server.ws_url + query, additional_headers=headers, proxy=None, max_queue=None) as connection:
        yield Socket(connection)
