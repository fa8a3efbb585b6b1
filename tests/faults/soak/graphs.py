"""The load on checkpoints: a LangGraph conversation whose turns go to either of two workers."""

import functools
import uuid

from tests.adapters.graphs import chat, on, say
from vendostore.adapters.langgraph import VendostoreSaver


@functools.cache
def _workers(client):
    return uuid.uuid4().hex, [chat(VendostoreSaver(client.agent)) for _ in range(2)]


def take_turn(client):
    (name, graphs), mark = _workers(client), uuid.uuid4().hex[:20]
    with client.journal.attempt("graph", place=name, marks=[mark, f"re-{mark}"]) as event:
        event["told"] = len(say(client.random.choice(graphs), on(name), mark))


def read_back(store, events):
    graph, found = chat(saver := VendostoreSaver(store)), {}
    for name in {event["place"] for event in events if event["kind"] == "graph"}:
        found[name] = {
            "state": [each.id for each in graph.get_state(on(name)).values["messages"]],
            "shown": [each.id for each in store.threads.list(saver.thread_id_of(on(name)))],
        }
    return found
