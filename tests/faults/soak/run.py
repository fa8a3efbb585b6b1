"""One soak: load, kills, lost replies and interrupts, then a reading of what the store holds."""

import threading
import time
from random import Random

from tests.faults.soak import graphs, streams
from tests.faults.soak.clients import (
    EDITED,
    REWRITTEN,
    SCRIPTED,
    SESSION,
    THREADS,
    Client,
    answer_of,
    outcome_of,
    patiently,
)
from tests.faults.soak.deployment import PARTS, Deployment
from tests.faults.soak.events import Listener
from tests.faults.soak.interrupts import InterruptedScript
from tests.faults.soak.journal import Journal

ROLES = (
    *[Client.write_turn] * 3,
    Client.follow_thread,
    *[Client.edit_state] * 2,
    Client.rewrite,
    *[Client.write_entries] * 2,
    *[Client.ask] * 2,
    *[Client.park_call] * 2,
    streams.stream_reply,
    graphs.take_turn,
    *[streams.append_to_log] * 2,
)
_WIND_DOWN_SECONDS = 45


def soak(folder, seconds, seed):
    """Kills each part at least once. The seed fixes each client's choices and the kills, not the timing."""
    journal, over = Journal(), threading.Event()

    def repeat(role, client):
        while not over.wait(client.random.uniform(0, 0.06)):
            client.lose_a_reply_now_and_then()
            role(client)
        # So every kind of call is also made after the last kill.
        client.network.replies_to_lose = 0
        role(client)

    with Deployment(folder) as deployment, Listener(deployment, Random(seed)) as listener:
        reader, *clients = [Client(deployment, journal, Random(f"{seed}/{n}")) for n in range(len(ROLES) + 1)]
        for name in EDITED, SCRIPTED:
            reader.agent.threads.create(name)
        for role in dict.fromkeys(ROLES):
            role(reader)
        for role, client in zip(ROLES, clients, strict=True):
            journal.start(repeat, role, client)
        journal.start(InterruptedScript(deployment, SCRIPTED).interrupt_until, over, journal, Random(seed))
        try:
            _kill_parts(deployment, journal, seconds, Random(seed))
        finally:
            over.set()
        events = journal.close(_WIND_DOWN_SECONDS)
        stored = patiently(lambda: _read_back(reader.rival))
        stored["streams"] = patiently(lambda: streams.read_back(reader.rival, events))
        stored["graphs"] = patiently(lambda: graphs.read_back(reader.rival, events))
        stored["notified"] = listener.events_of(stored["questions"])
        for client in (reader, *clients):
            client.close()
        return {"events": events, "stored": stored, "log": deployment.server.output}


def _kill_parts(deployment, journal, seconds, random):
    deadline = time.monotonic() + seconds
    while True:
        for part in random.sample(PARTS, len(PARTS)):
            time.sleep(random.uniform(0.5, 2))
            with journal.attempt("kill", part=part):
                deployment.kill(part, random)
        if time.monotonic() > deadline:
            return


def _read_back(store):
    transcripts = {
        name: [[m.seq, m.message["id"]] for m in store.threads.list(name)] for name in (*THREADS, SCRIPTED)
    }
    questions, cursor = {}, None
    while True:
        page = store.elicitation.list(cursor=cursor)
        for each in page.items:
            outcome = each.tool_name and store.elicitation.get_fallback_result(each.id)
            questions[each.id] = {
                "answer": answer_of(each),
                "closed": (each.resolved_at or each.expires_at).timestamp(),
                "run_status": each.run_status,
                "outcome": outcome and outcome_of(outcome),
            }
        if not (cursor := page.next_cursor):
            break
    marks = {
        SESSION: [entry.metadata["mark"] for entry in store.knowledge.scan(SESSION)],
        EDITED: store.threads.get(EDITED).state,
    }
    rewritten = {
        **{each.id: [each.revision, each.message["mark"]] for each in store.threads.list(REWRITTEN)},
        **{each.id: [each.revision, each.content] for each in store.knowledge.scan(REWRITTEN)},
    }
    return {"transcripts": transcripts, "marks": marks, "rewritten": rewritten, "questions": questions}
