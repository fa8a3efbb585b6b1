"""LangGraph's own suite for checkpointers, and seeded histories that must read as `InMemorySaver`'s do."""

import random

import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite

from tests.adapters.graphs import CHANNELS, chat, on, texts
from vendostore.adapters.langgraph import VendostoreSaver, copy_threads

THREAD = on("1")


async def test_the_conformance_suite_passes_whole(store):
    @checkpointer_test(name="vendostore")
    async def saver():
        yield VendostoreSaver(store)

    results = (await validate(saver)).results.values()
    assert [failure for each in results for failure in each.failures] == []
    assert sum(each.tests_passed for each in results) == 81


class Script:
    """One seeded series of turns, played on whichever workers it is given."""

    def __init__(self, seed, channel, savers):
        self.random, self.count = random.Random(seed), 0
        self.graphs = [chat(saver, channel, self.node) for saver in savers]

    def graph(self):
        return self.graphs[self.random.randrange(6) % len(self.graphs)]

    def message(self, kind, id=None):
        self.count += 1
        return kind(f"text {self.count}", id=id or f"m{self.count}", additional_kwargs={"n": [self.count]})

    def node(self, state):
        messages, reply = state["messages"], self.message(AIMessage)
        old = self.random.choice(messages)
        match self.action:
            case "edit":
                return {"messages": [self.message(type(old), old.id), reply]}
            case "edit in place":
                old.additional_kwargs["n"].append(self.count)
                return {"messages": [old, reply]}
            case "remove":
                return {"messages": [RemoveMessage(old.id), reply]}
            case "summarize":
                return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), reply, *messages[-2:]]}
            case "reverse":
                return {"messages": Overwrite(messages[::-1])}
            case "overlap":
                self.action = "append"
                self.turn(self.random.choice(self.history()[2:] or [None]))
        return {"messages": [reply], "note": {"count": self.count, "long": "x" * 300}}

    def history(self):
        return list(self.graph().get_state_history(THREAD))

    def turn(self, start=None):
        config = start.config if start else THREAD
        # In the background, a save would race with the changes in place and with the overlapping run.
        durability = self.random.choice(["sync", "sync", "exit"])
        run = self.graph().invoke
        return run({"messages": [self.message(HumanMessage)]}, config, durability=durability)

    def step(self):
        actions = ["edit", "edit in place", "remove", "summarize", "reverse", "overlap", "fork", "update"]
        self.action = self.random.choice(["append"] * 8 + actions)
        if self.action == "update":
            self.graph().update_state(THREAD, {"messages": [self.message(AIMessage)]}, as_node="reply")
        else:
            self.turn(self.random.choice(self.history() or [None]) if self.action == "fork" else None)
        return self.graph().get_state(THREAD).values


def history_of(graph):
    snapshots = list(graph.get_state_history(THREAD))
    places = {each.config["configurable"]["checkpoint_id"]: at for at, each in enumerate(snapshots)}
    return [
        (
            each.values,
            each.next,
            each.metadata,
            [task.result for task in each.tasks],
            each.parent_config and places[each.parent_config["configurable"]["checkpoint_id"]],
        )
        for each in snapshots
    ]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("channel", CHANNELS)
def test_any_history_reads_as_the_in_memory_savers_does(local, remote, channel, seed):
    workers = [VendostoreSaver(local), VendostoreSaver(remote), VendostoreSaver(local, cache_bytes=0)]
    ours, theirs = Script(seed, channel, workers), Script(seed, channel, [memory := InMemorySaver()])
    thread_id = workers[0].thread_id_of(THREAD)
    for _ in range(30):
        state = ours.step()
        assert state == theirs.step()
        assert texts(local.threads.messages(thread_id)) == texts(state["messages"])
    expected = history_of(theirs.graphs[0])
    assert history_of(ours.graphs[0]) == history_of(chat(VendostoreSaver(local), channel)) == expected

    moved = VendostoreSaver(local.as_subject(f"moved-{local.subject}"))
    for _ in range(2):
        assert copy_threads(memory, moved) == len(expected)
        assert history_of(chat(moved, channel)) == expected
    theirs.graphs, ours.graphs = theirs.graphs[:1], [chat(moved, channel, ours.node)]
    assert [ours.step() for _ in range(3)] == [theirs.step() for _ in range(3)]

    workers[0].prune(["1"])
    assert [each.values for each in chat(workers[1], channel).get_state_history(THREAD)] == [state]
