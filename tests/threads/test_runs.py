import contextlib
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db.models.functions import Now

import vendostore
from tests.support.proxy import LossyProxy
from tests.support.servers import make_key
from tests.support.waiting import wait_until
from threads.models import Run
from vendostore import errors

CALL, REPLY = {"role": "assistant", "content": "call"}, {"role": "assistant", "content": "reply"}


def paused(store, waits_for=(), kind="test"):
    thread_id = str(uuid.uuid4())
    store.runs.release(thread_id, store.runs.pause(thread_id, kind, {"step": 1}, waits_for, [CALL]).lease)
    return thread_id


def ready(store, *kind, **options):
    return [run.thread_id for run in store.runs.list_ready(*kind, **options).items]


def let_time_pass(thread_id):
    """To the end of the run's lease, or of its pause after a failure."""
    Run.objects.filter(thread_name=thread_id).update(due_at=Now())


def test_only_its_holder_adds_to_a_paused_thread(store):
    thread_id = paused(store, ["q"])
    run = store.runs.get(thread_id)
    assert (run.kind, run.state, run.waits_for, run.failures) == ("test", {"step": 1}, ["q"], 0)
    for write in (
        lambda: store.threads.append(thread_id, [REPLY]),
        lambda: store.threads.upsert_many(thread_id, [{"id": "m"}]),
        lambda: store.threads.upsert(thread_id, {"id": "m"}, 5),
        lambda: store.runs.pause(thread_id, "test", None, messages=[REPLY]),
    ):
        with pytest.raises(errors.RunPaused):
            write()
    lease = store.runs.claim(thread_id).lease
    store.runs.pause(thread_id, "test", {"step": 2}, messages=[CALL], lease=lease)
    assert store.runs.get(thread_id).state == {"step": 2}
    store.runs.finish(thread_id, lease, [REPLY])
    store.threads.append(thread_id, [REPLY])
    assert (store.runs.get(thread_id), store.threads.messages(thread_id)) == (
        None,
        [CALL, CALL, REPLY, REPLY],
    )


def test_a_pause_from_a_stale_transcript_saves_nothing(store):
    thread_id = str(uuid.uuid4())
    store.threads.append(thread_id, [REPLY])
    with pytest.raises(errors.SeqConflict):
        store.runs.pause(thread_id, "test", None, messages=[CALL], expected_tail=-1)
    assert store.runs.get(thread_id) is None


def test_of_many_claims_one_wins(store):
    thread_id = paused(store)

    def claim(_):
        with contextlib.suppress(errors.AlreadyClaimed):
            return store.runs.claim(thread_id)

    with ThreadPoolExecutor(4) as pool:
        assert len(list(filter(None, pool.map(claim, range(4))))) == 1
    assert ready(store) == []


def test_a_lapsed_lease_counts_until_another_takes_the_run(store):
    thread_id = paused(store)
    stale = store.runs.claim(thread_id).lease
    let_time_pass(thread_id)
    assert ready(store) == [thread_id]
    assert store.runs.claim(thread_id, stale).lease == stale
    let_time_pass(thread_id)
    store.runs.claim(thread_id)
    for write in (
        lambda: store.runs.claim(thread_id, stale),
        lambda: store.runs.pause(thread_id, "test", None, lease=stale),
        lambda: store.runs.finish(thread_id, stale, [REPLY]),
    ):
        with pytest.raises(errors.AlreadyClaimed):
            write()
    store.runs.release(thread_id, stale)
    assert (ready(store), store.threads.messages(thread_id)) == ([], [CALL])


def test_a_run_is_ready_once_nothing_is_pending_or_running(store):
    thread_id, calls = paused(store, ["a", "b", "never-asked"]), store.elicitation
    for id in "ab":
        calls.set_pending_fallback(id, thread_id, "refund", {}, "Pay?", thread_id=thread_id)
    calls.publish_result("a", None, {"status": "accept"})
    assert ready(store) == []
    calls.publish_result("b", None, {"status": "decline"})
    assert ready(store) == [thread_id]
    lease = calls.claim("a").lease
    assert ready(store) == []
    calls.publish_fallback_result("a", success=True, lease=lease)
    assert ready(store) == [thread_id]


def test_a_question_that_expires_unseen_makes_its_run_ready(store):
    thread_id = paused(store, ["q"])
    store.elicitation.set_pending("s", "Pay?", id="q", thread_id=thread_id, ttl_seconds=0.1)
    assert wait_until(lambda: ready(store)) == [thread_id]


def test_each_failure_doubles_the_pause(store):
    thread_id = paused(store)
    for seconds in (2, 4, 8):
        store.runs.release(thread_id, store.runs.claim(thread_id).lease, failed=True)
        pause = Run.objects.annotate(now=Now()).values_list("due_at", "now").get(thread_name=thread_id)
        assert seconds / 2 < (pause[0] - pause[1]).total_seconds() <= seconds
    assert (ready(store), store.runs.get(thread_id).failures) == ([], 3)
    let_time_pass(thread_id)
    assert ready(store) == [thread_id]


@pytest.mark.parametrize("end", ["delete", "expire", "erase"])
def test_a_run_goes_with_its_thread(store, end):
    thread_id = paused(store)
    lease = store.runs.claim(thread_id).lease
    let_time_pass(thread_id)
    if end == "expire":
        store.threads.update(thread_id, ttl_seconds=0.1)
    else:
        store.erase() if end == "erase" else store.threads.delete(thread_id)
    wait_until(lambda: store.runs.get(thread_id) is None)
    with pytest.raises(errors.NotFound):
        store.runs.finish(thread_id, lease, [REPLY])
    with pytest.raises(errors.NotFound):
        store.runs.pause(thread_id, "test", None, lease=lease)
    assert (ready(store), store.threads.get(thread_id)) == ([], None)
    assert store.threads.append(thread_id, [REPLY])


def test_ready_runs_come_in_pages_by_kind_and_across_subjects(store, stranger):
    kind = uuid.uuid4().hex
    mine, theirs, _ = [paused(store, kind=kind) for _ in "ab"], paused(stranger, kind=kind), paused(store)
    assert ready(store, kind) == mine
    first = store.runs.list_ready(kind, all_subjects=True, limit=2)
    assert [run.thread_id for run in first.items] == mine
    assert ready(store, kind, all_subjects=True, cursor=first.next_cursor) == [theirs]
    assert store.runs.get(theirs) is None
    with pytest.raises(errors.NotFound):
        store.runs.claim(theirs)


def test_a_write_whose_reply_is_lost_takes_effect_once(server, subject, database):
    thread_id = str(uuid.uuid4())
    with (
        contextlib.closing(LossyProxy(server.port)) as proxy,
        vendostore.connect(proxy.url, make_key(subject)) as store,
    ):

        def losing(write, *arguments, **options):
            proxy.replies_to_lose = 1
            return write(thread_id, *arguments, **options)

        losing(store.runs.release, losing(store.runs.pause, "test", None, messages=[CALL]).lease, failed=True)
        assert store.runs.get(thread_id).failures == 1
        losing(store.runs.finish, losing(store.runs.claim).lease, [REPLY])
        assert store.threads.messages(thread_id) == [CALL, REPLY]
        with pytest.raises(errors.Forbidden):
            store.runs.list_ready(all_subjects=True)


def test_a_run_edits_and_removes_messages_by_id_and_followers_hear_of_it(store, thread_id):
    store.threads.upsert_many(thread_id, [{"id": "q"}, {"id": "old"}])
    before = store.threads.changes(thread_id)
    lease = store.runs.pause(
        thread_id, "test", None, messages=[{"id": "q", "edited": True}], by_id=True
    ).lease
    store.runs.finish(thread_id, lease, [{"id": "new"}], by_id=True, remove=["old", "never there"])
    after = store.threads.list(thread_id)
    assert [(each.id, each.message) for each in after] == [
        ("q", {"id": "q", "edited": True}),
        ("new", {"id": "new"}),
    ]
    assert store.threads.changes(thread_id, before.cursor).apply_to(before.messages) == after
    assert store.threads.list_threads().items[0].message_count == 2
    assert store.threads.upsert_many(thread_id, [{"id": "old"}])[0].revision > before.messages[1].revision


def test_a_runs_guards_hold_without_messages_and_a_refusal_changes_nothing(store, thread_id):
    with pytest.raises(errors.SeqConflict):
        store.runs.pause(thread_id, "test", None, expected_tail=0)
    assert store.threads.get(thread_id) is None
    store.threads.upsert_many(thread_id, [{"id": "q"}])
    with pytest.raises(errors.RevisionConflict):
        store.runs.pause(thread_id, "test", None, remove=["q"], expected_revisions={"q": 2})
    lease = store.runs.pause(thread_id, "test", None, expected_tail=0, expected_revisions={"q": 1}).lease
    with pytest.raises(errors.RevisionConflict):
        store.runs.finish(thread_id, lease, remove=["q"], expected_revisions={"q": None})
    with pytest.raises(errors.Invalid, match="remove holds 'q'"):
        store.runs.finish(thread_id, lease, [{"id": "q"}], by_id=True, remove=["q"])
    assert store.runs.get(thread_id)
    assert store.threads.messages(thread_id) == [{"id": "q"}]
