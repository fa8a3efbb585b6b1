"""A subject with some of everything, and ways to look at all that it has."""

import io
import json

from django.apps import apps

from tests.checkpoints.examples import save_step
from tests.elicitation.examples import ACCEPT, AWKWARD, DECLINE, accept, approved, form, park
from vendostore.contract.stream_values import Append, Producer
from vendostore.core.db import borrowing, rows
from vendostore.core.transfer.exporting import export_subject
from vendostore.core.transfer.importing import import_subject

TEXT = "Zoë’s 注文 \u2028 is\r\nlate 😀"


def fill(store, thread):
    threads, questions = store.threads, store.elicitation
    threads.create(thread, title=TEXT, metadata={"z": 1, "a": [1.0]}, ttl_seconds=600.25)
    threads.upsert_many(thread, [{"id": "m1", **AWKWARD}, {"id": "m2"}, {"id": "gone"}])
    threads.upsert(thread, {"id": "m2", "text": TEXT}, seq=7)
    threads.changes(thread)
    threads.delete_message(thread, "gone")
    threads.append(thread, [{"id": "same"}, {"id": "same"}, {}], idempotency_key="turn 1")
    threads.pop(thread)
    threads.update(thread, state=AWKWARD)
    threads.fork(thread, 7, new_id=f"{thread}-fork")
    store.runs.pause(f"{thread}-fork", "kind", AWKWARD, ["assigned", "edited"])
    save_step(store, thread, TEXT)
    store.streams.create("chat/注文", ttl_seconds=600)
    store.streams.append("chat/注文", [AWKWARD, TEXT])
    store.streams.write("chat/注文", Append(b" 1.0 ", "application/json", True, Producer("p", 2, 0), "seq"))
    store.streams.create("bytes", content_type="application/octet-stream")
    store.streams.append("bytes", b"\0\xff")
    store.sessions.put("empty", ttl_seconds=600)

    knowledge = store.knowledge
    knowledge.put("s1", "draft", {"identity_key": "k"}, id="edited")
    knowledge.put("s1", "The parcel left. " * 70 + TEXT, {"identity_key": "k", "z": 1, "a": 1.0}, id="long")
    knowledge.put("s1", "a\0b x\ud83d INV-20931", {"identity_key": "k"}, id="edited")
    knowledge.put_many("s1", [{"content": " "}, {"content": "unranked", "index": False}])
    knowledge.put("own", "north", id="north", embedding=[3, 1e-30, 4])
    knowledge.put("own", "south", id="south", embedding=[-3, 0.1, -4])
    store.tools.put("none", [])
    store.tools.put(
        "billing", [{"name": "refundOrder", "inputSchema": AWKWARD, "title": TEXT}, {"name": "a"}]
    )

    questions.set_pending("s1", TEXT, form(ok={"type": "boolean"}), id="answered")
    questions.publish_result("answered", None, accept({"ok": False, **AWKWARD}))
    questions.set_pending("s1", "Replaced?", id="replaced")
    questions.set_pending("s1", "Pay", mode="url", url="https://example.com/pay", id="pending")
    questions.set_pending_fallback("parked", "s1", "refund", None, "Refund?")
    park(questions, "declined")
    questions.publish_result("declined", None, DECLINE)
    questions.delete_pending_fallback("declined")
    approved(questions, "finished", {"limit": 10})
    questions.resume("finished", lambda *_: AWKWARD)
    approved(questions, "wiped", {"limit": 10})
    questions.delete_resolved_result("wiped")
    tied = {"approver": "supervisor", "thread_id": f"{thread}-fork", "context": TEXT}
    questions.set_pending("s1", "Beside?", id="assigned", exclusive=False, **tied)
    questions.set_pending_fallback("edited", "s1", "refund", {"n": 4}, "Refund?", input_schema={}, **tied)
    edit = {"status": "accept", "tool_input": AWKWARD, "reason": TEXT, "person": "Zoë"}
    store.as_subject("supervisor").elicitation.publish_result("edited", None, edit, owner=store.subject)
    questions.publish_fallback_result("edited", success=False, error=TEXT)
    park(questions, "running", AWKWARD)
    questions.publish_result("running", None, ACCEPT)
    return questions.claim("running")


def exported(subject):
    file = io.BytesIO()
    export_subject(subject, file)
    return file.getvalue()


def restore(data, **options):
    return import_subject(io.BytesIO(data), **options)


def records_of(data):
    return [json.loads(line) for line in data.splitlines()]


def file_of(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


@borrowing
def all_rows():
    """Every row of every table of ours, so that a new table is covered without a word here."""
    tables = [model._meta.db_table for model in apps.get_models()]
    return {
        table: {row for (row,) in rows(f"SELECT md5(t::text) FROM {table} t")}
        for table in tables
        if table.startswith("vendostore")
    }
