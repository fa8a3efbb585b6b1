"""The load. Each public method is one round of one client, and judges nothing: it only records."""

import json
import time
import uuid
from contextlib import suppress

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

import vendostore
from tests.support.proxy import LossyProxy
from tests.support.servers import bearer
from vendostore.contract.errors import AlreadyResolved, RevisionConflict, Unavailable

THREADS = ("first", "second")
# Written only in process, by the script that is interrupted.
SCRIPTED = "scripted"
# A thread and a session, whose rows are each written twice.
REWRITTEN = "rewritten"
SESSION = "blackboard"
# The one thread whose state the editors contend for.
EDITED = "edited"

_PATIENCE_SECONDS = 120
_SCHEMA = {"type": "object", "properties": {"mark": {"type": "string"}}, "required": ["mark"]}


def patiently(call):
    """Repeat a call that is safe to repeat until it gets a reply."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(Unavailable):
            return call()
        time.sleep(0.1)
    raise TimeoutError("The store stayed unavailable.")


def answer_of(question):
    return [question.status, question.content]


def outcome_of(execution):
    return [execution.success, execution.result, execution.error]


class Client:
    def __init__(self, deployment, journal, random):
        self.deployment, self.journal, self.random = deployment, journal, random
        self.network = LossyProxy(deployment.server.port)
        self.agent = vendostore.connect(self.network.url, deployment.agent_key, timeout=60)
        self.person = vendostore.connect(self.network.url, deployment.answer_key, timeout=60)
        self.rival = vendostore.connect(deployment.server.url, deployment.agent_key, timeout=60)
        self._read_through = dict.fromkeys(THREADS, -1)

    def close(self):
        for each in self.agent, self.person, self.rival, self.network:
            each.close()

    def lose_a_reply_now_and_then(self):
        self.network.before_losing = lambda: self.journal.note("lost reply")
        self.network.replies_to_lose = int(self.random.random() < 0.1)

    def write_turn(self):
        thread, marks = self.random.choice(THREADS), self._marks()
        messages, threads = [{"id": mark} for mark in marks], self.agent.threads
        write = self.random.choice(
            [
                lambda: threads.append(thread, messages),
                lambda: patiently(lambda: threads.append(thread, messages, idempotency_key=marks[0])),
                lambda: patiently(lambda: threads.upsert_many(thread, messages)),
            ]
        )
        with self.journal.attempt("turn", place=thread, marks=marks) as event:
            event["told"] = [written.seq for written in write()]

    def follow_thread(self):
        thread = self.random.choice(THREADS)
        after = self._read_through[thread]
        with self.journal.attempt("read", place=thread, after=after) as event:
            found = self.agent.threads.list(thread, after_seq=after)
            event["told"] = [[each.seq, each.message["id"]] for each in found]
            self._read_through[thread] = found[-1].seq if found else after

    def edit_state(self):
        """Adds a mark to a list by reading and writing it, so a lost update loses a mark."""
        mark, threads = self._mark(), self.agent.threads
        with self.journal.attempt("edit", place=EDITED, marks=[mark]) as event, suppress(RevisionConflict):
            seen = threads.get(EDITED)
            state = [*(seen.state or []), mark]
            event["told"] = threads.update(EDITED, state=state, expected_revision=seen.revision).revision

    def rewrite(self):
        """A rival writes over a row whose writer got no reply, before that writer's retry."""
        id, place = self._mark(), self.random.choice(["messages", "entries"])

        def write(store, mark):
            with self.journal.attempt("rewrite", place=place, id=id, mark=mark) as event:
                if place == "messages":
                    (written,) = store.threads.upsert_many(REWRITTEN, [{"id": id, "mark": mark}])
                else:
                    written = store.knowledge.put(REWRITTEN, mark, id=id, index=False)
                event["told"] = written.revision

        self.network.before_losing = lambda: write(self.rival, "rival's")
        self.network.replies_to_lose = 1
        write(self.agent, "first")

    def write_entries(self):
        marks, knowledge = self._marks(), self.agent.knowledge
        entries = [{"content": f"Order {mark[:8]} was late", "metadata": {"mark": mark}} for mark in marks]
        with self.journal.attempt("entries", place=SESSION, marks=marks) as written:
            written["told"] = [each.id for each in knowledge.put_many(SESSION, entries)]
        if written["told"]:
            with self.journal.attempt("search", marks=marks) as event:
                hits = knowledge.semantic_query(SESSION, "which order was late?", filter={"mark": marks})
                event["told"] = [hit.metadata["mark"] for hit in hits]

    def ask(self):
        id, answered = self._mark(), self.random.random() < 0.9
        lifetime = {"ttl_seconds": 600 if answered else 0.5}
        with self.journal.attempt("ask", id=id) as event:
            asked = patiently(
                lambda: self.agent.elicitation.set_pending(id, "Go?", _SCHEMA, id=id, **lifetime)
            )
            event["told"] = asked.id
        self._contest(id, [self._wait_by_poll, self._wait_by_socket], answered)

    def park_call(self):
        id, questions = self._mark(), self.agent.elicitation
        with self.journal.attempt("ask", id=id) as event:
            parked = patiently(
                lambda: questions.set_pending_fallback(id, "calls", "refund", id, "Go?", _SCHEMA)
            )
            event["told"] = parked.id
        self._contest(id, [self._resume, self._resume], answered=True)

    def _contest(self, id, waiters, answered):
        running = [self.journal.start(waiter, id) for waiter in waiters]
        time.sleep(self.random.uniform(0, 0.3))
        if answered:
            for status in ("accept", self.random.choice(["accept", "accept", "decline", "cancel"])):
                content = {"mark": self._mark()} if status == "accept" else None
                running.append(self.journal.start(self._answer, id, status, content))
        for thread in running:
            thread.join()

    def _answer(self, id, status, content):
        result = {"status": status, "content": content}
        with self.journal.attempt("answer", id=id, sent=[status, content]) as event:
            try:
                patiently(lambda: self.person.elicitation.publish_result(id, None, result))
                event["told"] = "won"
            except AlreadyResolved:
                event["told"] = "lost"

    def _wait_by_poll(self, id):
        with self.journal.attempt("wait", id=id) as event:
            event["told"] = answer_of(patiently(lambda: self.agent.elicitation.wait_result(id)))

    def _wait_by_socket(self, id):
        def listen():
            url, headers = self.deployment.server.ws_url, bearer(self.deployment.agent_key)
            with suppress(WebSocketException, OSError), connect(url, additional_headers=headers) as socket:
                socket.send(json.dumps({"type": "subscribe", "topic": "result", "id": id}))
                while (frame := json.loads(socket.recv()))["type"] == "subscribed":
                    pass
                if frame["type"] == "result":
                    return [frame["elicitation"]["status"], frame["elicitation"]["content"]]
                assert frame["error"]["code"] == "unavailable", frame
            raise Unavailable("The socket closed.")

        with self.journal.attempt("wait", id=id) as event:
            event["told"] = patiently(listen)

    def _resume(self, id):
        def run(tool_input, content):
            result = uuid.uuid4().hex
            self.journal.note("run", id=tool_input, content=content, result=result)
            time.sleep(0.1)
            return result

        with self.journal.attempt("resume", id=id) as event:
            event["told"] = outcome_of(patiently(lambda: self.agent.elicitation.resume(id, run)))

    def _mark(self):
        return f"{self.random.getrandbits(64):016x}"

    def _marks(self):
        return [self._mark() for _ in range(self.random.randint(1, 3))]
