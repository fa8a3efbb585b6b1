"""vendostore, through its public API, with validation, ownership and durability on."""

import threading
import time
from typing import Any

import vendostore
from benchmarks.bench import SUBJECT
from benchmarks.contenders.sessions import SessionCalls
from benchmarks.worker import QUIET_SECONDS
from vendostore.contract.knowledge import NewEntry

Message = dict[str, Any]


class Threads:
    def __init__(self) -> None:
        self.threads = vendostore.open(subject=SUBJECT).threads

    def append(self, thread: str, messages: list[Message]) -> None:
        self.threads.append(thread, messages)

    def read(self, thread: str, last: int | None) -> list[Message]:
        return self.threads.messages(thread, last)


class Graph:
    def __init__(self, channel: str, url: str | None = None, key: str = "") -> None:
        from benchmarks.contenders.graphs import Chat
        from vendostore.adapters.langgraph import VendostoreSaver

        store = vendostore.connect(url, key) if url else vendostore.open(subject=SUBJECT)
        chat = Chat(channel, lambda: VendostoreSaver(store))
        self.turn, self.aturn, self.read_cold = chat.turn, chat.aturn, chat.read_cold


class Knowledge:
    def __init__(self) -> None:
        self.knowledge = vendostore.open(subject=SUBJECT).knowledge

    def add(self, session: str, ids: list[str], texts: list[str], runs: list[str], vectors: Any) -> None:
        entries = [
            NewEntry(id=id, content=text, metadata={"run_id": run}, embedding=vector)
            for id, text, run, vector in zip(ids, texts, runs, vectors, strict=True)
        ]
        self.knowledge.put_many(session, entries)

    def settle(self) -> None:
        """There is no index to build."""

    def search(self, session: str, vector: list[float], run: str | None) -> list[str]:
        hits = self.knowledge.semantic_query(
            session, embedding=vector, filter={"run_id": run} if run else None
        )
        return [hit.id for hit in hits]

    def add_texts(self, session: str, texts: list[str]) -> int:
        return len(self.knowledge.put_many(session, [NewEntry(content=text) for text in texts]))

    def search_text(self, session: str, query: str) -> list[str]:
        return [hit.content for hit in self.knowledge.semantic_query(session, query)]


class Questions:
    def __init__(self) -> None:
        self.questions = vendostore.open(subject=SUBJECT).elicitation
        self.woken: tuple[float, Any] | None = None

    def begin_waiting(self, id: str) -> None:
        def wait() -> None:
            answer = self.questions.wait_result(id, 30)
            self.woken = time.monotonic(), answer.content

        self.questions.set_pending(id, "Refund 40 EUR?", _SCHEMA, id=id)
        self.waiter = threading.Thread(target=wait)
        self.waiter.start()

    def answer(self, id: str, content: Any) -> float:
        start = time.monotonic()
        self.questions.publish_result(id, None, {"status": "accept", "content": content})
        time.sleep(QUIET_SECONDS)
        return start

    def finish_waiting(self) -> tuple[float, Any] | None:
        self.waiter.join()
        return self.woken


_SCHEMA = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}


class AgentsSession(SessionCalls):
    def __init__(self) -> None:
        from vendostore.adapters.openai_agents import VendostoreSession

        store = vendostore.open(subject=SUBJECT)
        super().__init__(lambda thread: VendostoreSession(store, thread))
