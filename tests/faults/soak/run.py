"""One soak: load and kills, and then a reading of what the store holds. The result is plain data."""

import threading
import time
from random import Random

from tests.faults.soak.clients import EDITED, SESSION, THREADS, Client, answer_of, outcome_of, patiently
from tests.faults.soak.deployment import PARTS, Deployment
from tests.faults.soak.journal import Journal

ROLES = (
    *[Client.write_turn] * 3,
    Client.follow_thread,
    *[Client.edit_state] * 2,
    *[Client.write_entries] * 2,
    *[Client.ask] * 2,
    *[Client.park_call] * 2,
)
_WIND_DOWN_SECONDS = 45


def soak(folder, seconds, seed):
    """Kills each part at least once. The seed fixes each client's choices and the kills, not the timing."""
    journal, over = Journal(), threading.Event()

    def repeat(role, client):
        while not over.wait(client.random.uniform(0, 0.06)):
            role(client)
        # So every kind of call is also made after the last kill.
        role(client)

    with Deployment(folder) as deployment:
        reader, *clients = [Client(deployment, journal, Random(f"{seed}/{n}")) for n in range(len(ROLES) + 1)]
        reader.agent.threads.create(EDITED)
        for role in dict.fromkeys(ROLES):
            role(reader)
        for role, client in zip(ROLES, clients, strict=True):
            journal.start(repeat, role, client)
        try:
            _kill_parts(deployment, journal, seconds, Random(seed))
        finally:
            over.set()
        events = journal.close(_WIND_DOWN_SECONDS)
        stored = patiently(lambda: _read_back(reader.agent))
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
    transcripts = {name: [[m.seq, m.message["id"]] for m in store.threads.list(name)] for name in THREADS}
    questions, cursor = {}, None
    while True:
        page = store.elicitation.list(cursor=cursor)
        for each in page.items:
            outcome = each.tool_name and store.elicitation.get_fallback_result(each.id)
            questions[each.id] = {
                "answer": answer_of(each),
                "closed": (each.resolved_at or each.expires_at).timestamp(),
                "outcome": outcome and outcome_of(outcome),
            }
        if not (cursor := page.next_cursor):
            break
    marks = {
        SESSION: [entry.metadata["mark"] for entry in store.knowledge.scan(SESSION)],
        EDITED: store.threads.get(EDITED).state,
    }
    return {"transcripts": transcripts, "marks": marks, "questions": questions}
