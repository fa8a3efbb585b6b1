"""An export, imported again, is the same subject."""

import io
import tracemalloc

import pytest
from django.apps import apps

from elicitation.models import UsedQuestionId
from elicitation.stored_question import key_of
from tests.elicitation.examples import ACCEPT, AWKWARD, approved, park
from tests.operations.subjects import exported, fill, records_of, restore
from tests.support.servers import run_command
from tests.support.waiting import race, wait_until
from vendostore.contract.errors import AlreadyClaimed, AlreadyExists, AlreadyResolved, Unavailable
from vendostore.core.db import borrowing, owner, rows
from vendostore.core.transfer.exporting import export_subject
from vendostore.core.transfer.importing import import_subject
from vendostore.rag import KnowledgeRag
from vendostore.standalone.embedded.home import Home

# The columns that an import works out anew.
TABLES = {
    "toolsets": "",
    "corpora": "session_id,toolset_id,epoch,last_removal,size",
    "entries": "corpus_id,position",
    "passages": "corpus_id,entry_id,size",
    "sessions": "",
    "threads": "changes_since,followed_until,preview",
    "thread_owners": "",
    "messages": "thread_id",
    "receipts": "thread_id",
    "questions": "session_id,prompt,answer,reason,tool_input,edited_input,outcome",
    "runs": "thread_id,lease,due_at",
    "checkpoints": "thread_id",
    "task_writes": "thread_id",
    "blobs": "thread_id",
    "streams": "followed_by,followed_until",
    "stream_chunks": "stream_id",
    "stream_producers": "stream_id",
    "used_question_ids": "expires_at",
}
NOT_EXPORTED = {
    *("api_key", "login_counter", "markers", "notifiers"),
    *("activities", "changes", "deliveries", "requests", "tombstones", "unowned_question_ids"),
}


@borrowing
def stored(subject):
    return {
        table: rows(
            f"SELECT (to_jsonb(t) - 'id' - %(local)s::text[])::text FROM vendostore_{table} t "
            "WHERE shard = %(shard)s ORDER BY 1",
            {**owner(subject), "local": local.split(",")},
        )
        for table, local in TABLES.items()
    }


def seen(store, thread):
    questions = store.elicitation
    return (
        store.threads.list_threads().items,
        store.threads.list(thread),
        store.checkpoints.list(thread).items,
        store.sessions.list().items,
        store.knowledge.scan("s1"),
        store.knowledge.semantic_query("s1", "where is the parcel?"),
        store.knowledge.semantic_query("own", embedding=[1, 2, 3]),
        KnowledgeRag(store.knowledge, "s1").get_artifact("k"),
        store.tools.search("billing", "money back"),
        store.tools.get("none"),
        questions.list().items,
        [questions.get_pending_fallback(id) for id in ("parked", "declined", "running", "edited")],
        store.runs.get(f"{thread}-fork"),
        [questions.get_fallback_result(id) for id in ("declined", "finished", "running")],
    )


def forget_question_ids(data, subject):
    """Makes this database as good as another deployment, which has never seen the ids."""
    keys = [key_of(subject, each["id"]) for each in records_of(data) if each["type"] == "question"]
    UsedQuestionId.objects.filter(key__in=keys).delete()


def test_every_table_is_exported_or_left_out_on_purpose():
    tables = {model._meta.db_table for model in apps.get_models() if model._meta.managed}
    ours = {table.removeprefix("vendostore_") for table in tables if table.startswith("vendostore_")}
    assert ours == TABLES.keys() | NOT_EXPORTED


def test_every_column_and_every_read_is_the_same_under_another_secret(local, subject, thread, settings):
    claim = fill(local, thread)
    local.as_subject(f"not-{subject}").sessions.put("foreign")
    before, data = (stored(subject), seen(local, thread)), exported(subject)
    assert all(before[0].values()) and b"foreign" not in data
    local.erase()
    forget_question_ids(data, subject)
    settings.SECRET_KEY = "another deployment's"

    assert not restore(data).changes
    assert stored(subject) == before[0]
    assert seen(local, thread) == before[1]

    # And it goes on where it stopped.
    again = local.threads.append(thread, [{"id": "same"}, {"id": "same"}, {}], idempotency_key="turn 1")
    assert [each.seq for each in again] == [8, 9, 10]
    assert local.threads.append(thread, [{}])[0].seq == 11
    local.knowledge.put("s1", "A zebra", id="new")
    assert local.knowledge.semantic_query("s1", "zebra")[0].id == "new"
    assert local.elicitation.resume("finished", pytest.fail).result == AWKWARD
    with pytest.raises(AlreadyClaimed):
        local.elicitation.claim("running")
    assert local.elicitation.publish_fallback_result("running", success=True, lease=claim.lease).success
    local.elicitation.publish_result("parked", None, ACCEPT)
    assert local.elicitation.resume("parked", lambda *_: "ran").result == "ran"


def test_entries_without_vectors_make_the_trip(local, subject, settings):
    settings.VENDOSTORE = {"EMBEDDER": "none"}
    local.knowledge.put_many("s1", [{"content": f"word{number}"} for number in range(600)])
    before, data = stored(subject), exported(subject)
    local.erase()
    restore(data)
    assert stored(subject) == before


def test_the_commands_move_a_subject_to_another_deployment(local, subject, thread, tmp_path):
    fill(local, thread)
    borrowing(rows)(f"CREATE DATABASE other_{thread}")
    other = {
        "DATABASE_URL": f"postgres://vendostore@/other_{thread}?host={Home.locate().sockets}",
        "SECRET_KEY": "another deployment's",
        "PYTHONIOENCODING": "ascii:backslashreplace",
    }
    data = exported(subject).decode()
    imported = run_command("import_subject", "-", input=data, env=other)
    assert imported.stdout.startswith(f"Imported {data.count(chr(10)) - 2} records"), imported.stderr
    assert run_command("export_subject", subject, env=other).stdout.split("\n")[1:] == data.split("\n")[1:]


def test_an_export_is_one_snapshot_and_blocks_no_writer(local, subject, thread):
    fill(local, thread)
    before = exported(subject)

    class ErasedMeanwhile(io.BytesIO):
        def write(self, line):
            if b'"type":"session"' in line:
                assert race(local.erase) == [None]
            return super().write(line)

    file = ErasedMeanwhile()
    export_subject(subject, file)
    assert file.getvalue().splitlines()[1:] == before.splitlines()[1:]
    assert len(records_of(exported(subject))) == 2


def test_memory_does_not_grow_with_the_subject(local, subject, thread, tmp_path):
    for _ in range(2):
        local.threads.append(thread, [{"text": "x" * 100_000}] * 100)
    path = tmp_path / "export.jsonl"
    tracemalloc.start()
    try:
        with path.open("wb") as file:
            export_subject(subject, file)
        local.erase()
        with path.open("rb") as file:
            assert import_subject(file).records["message"] == 200
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        local.erase()
    assert peak < path.stat().st_size / 2


def test_what_has_expired_is_not_exported_and_not_in_an_imports_way(local, subject, thread):
    local.threads.append(thread, [{}])
    local.elicitation.set_pending("s1", "Well?")
    data = exported(subject)
    local.threads.update(thread, ttl_seconds=0.01)
    local.sessions.put("s1", ttl_seconds=0.01)
    wait_until(lambda: local.sessions.get("s1") is None)
    assert len(records_of(exported(subject))) == 2
    assert restore(data).records.total() == 4


def test_a_failed_export_has_no_closing_record_and_leaves_the_connection_usable(local, subject, settings):
    local.elicitation.set_pending("s1", "Well?")
    local.elicitation.set_pending("s2", "Well?")
    settings.SECRET_KEY, file = "not the one", io.BytesIO()
    with pytest.raises(Unavailable, match="SECRET_KEY_FALLBACKS"):
        export_subject(subject, file)
    assert records_of(file.getvalue())[-1]["type"] == "session"
    assert local.sessions.get("s1")


def test_an_import_never_merges(local, subject, thread):
    local.sessions.put("old")
    data = exported(subject)
    local.erase()
    local.threads.create(thread)
    with pytest.raises(AlreadyExists, match=r"Line 1: .*already has data"):
        restore(data)
    assert local.sessions.get("old") is None


def test_an_import_never_takes_another_subjects_thread(local, subject, thread):
    local.threads.append(thread, [{"mine": True}])
    data = exported(subject)
    local.erase()
    stranger = local.as_subject(f"not-{subject}")
    stranger.threads.append(thread, [{"theirs": True}])
    with pytest.raises(AlreadyExists, match=r"Line 2: .*another subject"):
        restore(data)
    assert stranger.threads.messages(thread) == [{"theirs": True}]


def test_of_two_imports_at_once_one_lands(local, subject, thread):
    fill(local, thread)
    data = exported(subject)
    local.erase()
    results = race(lambda: restore(data), lambda: restore(data))
    assert sorted(type(each).__name__ for each in results) == ["AlreadyExists", "Report"]
    assert exported(subject).splitlines()[1:] == data.splitlines()[1:]


@pytest.mark.parametrize(
    ("runs_after_export", "elsewhere", "resume_approved", "runs_after_import"),
    [
        (True, False, False, False),
        (True, False, True, False),
        (True, True, False, False),
        (False, True, True, True),
        (False, False, True, True),
    ],
)
def test_an_approved_call_runs_at_most_once(
    local, subject, runs_after_export, elsewhere, resume_approved, runs_after_import
):
    runs = []
    approved(local.elicitation)
    data = exported(subject)
    if runs_after_export:
        local.elicitation.resume("c1", lambda *_: runs.append("before"))
    local.erase()
    if elsewhere:
        forget_question_ids(data, subject)

    report = restore(data, resume_approved=resume_approved)
    outcome = local.elicitation.resume("c1", lambda *_: runs.append("after"))
    assert runs == ["after" if runs_after_import else "before"]
    assert (outcome.error, report.changes.total()) == ((None, 0) if runs_after_import else ("interrupted", 1))


def test_a_call_that_was_pending_in_the_file_and_has_run_since_cannot_be_approved_again(local, subject):
    park(local.elicitation)
    data = exported(subject)
    local.elicitation.publish_result("c1", None, ACCEPT)
    local.elicitation.publish_fallback_result("c1", success=True)
    local.erase()
    assert restore(data).changes.total() == 1
    with pytest.raises(AlreadyResolved):
        local.elicitation.publish_result("c1", None, ACCEPT)
