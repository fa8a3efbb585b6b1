"""A subject's data at one size, and fresh things for the calls that use something up."""

import uuid
from typing import Any

import vendostore
from benchmarks import data
from vendostore.contract.knowledge import NewEntry
from vendostore.contract.threads import StoredMessage

ACCEPT = {"status": "accept", "content": {"amount": 40}}
SCHEMA = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}


def new_id() -> str:
    return uuid.uuid4().hex


class Scene:
    """At scale 1: threads of 200 messages, a session of 500 entries, and 50 threads, tools and questions."""

    def __init__(self, store: vendostore.Vendostore, scale: int) -> None:
        self.subject = f"scale-{scale}"
        self.store = store = store.as_subject(self.subject)
        self.transcript = [
            {**each, "id": f"m{at}"} for at, each in enumerate(data.messages(200 * scale, seed=7))
        ]
        self.pair = data.messages(2, seed=8)
        self.thread, self.edited = self.new_thread(), self.new_thread()
        self.texts = data.texts(500 * scale, 40, seed=9)
        self.batch = [NewEntry(content=text) for text in self.texts[: 5 * scale]]
        for start in range(0, len(self.texts), 500):
            store.knowledge.put_many("board", [self._entry(at) for at in range(start, start + 500)])
        self.tools = [{"name": f"tool_{at}", "description": self.texts[at]} for at in range(50 * scale)]
        store.tools.put("tools", self.tools)
        for at in range(50 * scale):
            store.threads.create(metadata={"team": at % 5})
            store.elicitation.set_pending(f"asked-{at}", "Refund how much?", SCHEMA, ttl_seconds=3_600)
        self.answered, self.finished = self.new_answer(), self.new_approval()
        store.elicitation.resume(self.finished, lambda *_: "done")

    def new_thread(self) -> str:
        self.store.threads.upsert_many(thread_id := new_id(), self.transcript)
        return thread_id

    def read_thread(self) -> tuple[str, list[StoredMessage]]:
        return (thread_id := self.new_thread()), self.store.threads.list(thread_id)

    def new_message(self) -> str:
        return self.store.threads.append(self.edited, self.pair)[0].id

    def new_entry(self) -> str:
        return self.store.knowledge.put("board", self.texts[0]).id

    def new_session(self, store: vendostore.Vendostore | None = None) -> str:
        entries = [
            NewEntry(content=text, embedding=vector)
            for text, vector in zip(self.texts, data.vectors(len(self.texts) // 5, 0), strict=False)
        ]
        (store or self.store).knowledge.put_many(session_id := new_id(), entries)
        return session_id

    def new_subject(self) -> str:
        other = self.store.as_subject(subject := new_id())
        other.threads.append(new_id(), self.transcript)
        self.new_session(other)
        return subject

    def new_toolset(self) -> str:
        self.store.tools.put(name := new_id(), self.tools[: len(self.tools) // 10])
        return name

    def new_question(self) -> str:
        """Its session has the same id."""
        return self.store.elicitation.set_pending(id := new_id(), "Refund how much?", SCHEMA, id=id).id

    def new_answer(self) -> str:
        return self.store.elicitation.publish_result(self.new_question(), None, ACCEPT).id

    def call(self) -> tuple[Any, ...]:
        return (
            new_id(),
            "parked",
            "refund",
            {"orders": self.texts[: len(self.texts) // 100]},
            "Refund?",
            SCHEMA,
        )

    def new_call(self) -> str:
        return self.store.elicitation.set_pending_fallback(*self.call()).id

    def new_approval(self) -> str:
        return self.store.elicitation.publish_result(self.new_call(), None, ACCEPT).id

    def _entry(self, at: int) -> NewEntry:
        return NewEntry(
            id=f"e{at}", content=self.texts[at], metadata={"run_id": at % 20, "identity_key": f"k{at // 5}"}
        )
