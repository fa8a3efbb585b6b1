"""The load on streams: replies that are followed as they are written, and one log that several append to."""

import json
import time
import uuid
from contextlib import suppress

import httpx

from tests.faults.soak.clients import patiently
from tests.support.servers import bearer
from vendostore.contract.errors import Unavailable

LOG = "log"


def stream_reply(client):
    name, streams = f"replies/{uuid.uuid4().hex}", client.agent.streams
    marks = [uuid.uuid4().hex for _ in range(client.random.randint(2, 30))]

    def follow(read):
        with client.journal.attempt("follow", place=name) as event:
            event["told"] = read(client, name)

    patiently(lambda: streams.create(name))
    followers = [client.journal.start(follow, read) for read in (_by_polls, _by_events)]
    with client.journal.attempt("reply", place=name, marks=marks) as event:
        with streams.writer(name) as writer:
            for mark in marks:
                writer.write(mark)
                time.sleep(client.random.uniform(0, 0.03))
                client.lose_a_reply_now_and_then()
        event["told"] = True
    patiently(lambda: streams.close(name))
    for thread in followers:
        thread.join()


def append_to_log(client):
    """With no producer, so an append that got no reply is not sent again."""
    marks, streams = [uuid.uuid4().hex for _ in range(client.random.randint(1, 3))], client.agent.streams
    patiently(lambda: streams.create(LOG))
    with client.journal.attempt("append", place=LOG, marks=marks) as event:
        event["told"] = streams.append(LOG, marks)


def read_back(store, events):
    found = {}
    for name in {event["place"] for event in events if event["kind"] in ("reply", "append")}:
        chunks = [store.streams.read(name)]
        while not chunks[-1].up_to_date:
            chunks.append(store.streams.read(name, chunks[-1].offset))
        found[name] = [item for chunk in chunks for item in chunk.items]
    return found


def _by_polls(client, name):
    return [item for chunk in client.agent.streams.follow(name, timeout=120) for item in chunk.items]


def _by_events(client, name):
    """As the protocol has it: data counts once the control event after it has come."""
    url, headers = f"{client.deployment.server.url}/v1/stream/{name}", bearer(client.deployment.agent_key)
    items, query = [], {"offset": "-1", "live": "sse"}

    def listen():
        request = httpx.stream("GET", url, params=query, headers=headers, verify=False, timeout=60)
        with suppress(httpx.TransportError), request as reply:
            assert reply.status_code in (200, 503), reply.read()
            unconfirmed = []
            for event in (json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:")):
                if isinstance(event, list):
                    unconfirmed = event
                    continue
                items.extend(unconfirmed)
                unconfirmed, query["offset"] = [], event["streamNextOffset"]
                if event.get("streamClosed"):
                    return items
        raise Unavailable("The events broke off.")

    return patiently(listen)
