"""The mirror is never stale or foreign, and keeps to its size."""

import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from django.db import connection, transaction

from knowledge.corpora import Place
from knowledge.models import Corpus
from knowledge.search import in_database
from knowledge.search.mirror import cache
from knowledge.search.mirror.cache import mirror
from knowledge.search.mirror.replica import Replica
from tests.knowledge.samples import contents, ids, pointing
from tests.support.queries import round_trips
from tests.support.waiting import race, wait_until


@pytest.fixture
def knowledge(local):
    mirror.cache_clear()
    return local.knowledge


@pytest.fixture
def search(knowledge):
    return lambda session="s": ids(knowledge.semantic_query(session, embedding=[1, 0], k=1000))


@pytest.fixture
def other_worker(api):
    return lambda: [
        hit["id"] for hit in api.post("/sessions/s/search", json={"embedding": [1, 0]}).json()["items"]
    ]


def test_each_of_two_workers_sees_what_the_other_did(local, knowledge, search, api, other_worker):
    knowledge.put_many("s", pointing(a=[1, 0], b=[1, 1]))
    assert search() == other_worker() == ["a", "b"]
    api.post("/sessions/s/entries", json={"entries": pointing(a=[-1, 0], c=[0, 1])})
    assert search() == other_worker() == ["b", "c", "a"]
    knowledge.delete("s", "b")
    assert search() == other_worker() == ["c", "a"]
    assert api.get("/sessions/s").json()["fingerprint"] == knowledge.fingerprint("s")

    local.sessions.delete("s")
    # As many writes as before, so that the versions are the same.
    for _ in range(5):
        knowledge.put_many("s", pointing(new=[1, 0]))
    assert search() == other_worker() == ["new"]


def test_a_rolled_back_write_is_seen_only_inside_its_transaction(knowledge, search, api, other_worker):
    knowledge.put_many("s", pointing(a=[1, 0]))
    assert search() == ["a"]
    with transaction.atomic():
        knowledge.put_many("s", pointing(undone=[1, 1]))
        undone = knowledge.fingerprint("s")
        assert search() == ["a", "undone"]
        with ThreadPoolExecutor(1) as other_thread:
            assert other_thread.submit(search).result() == other_worker() == ["a"]
        transaction.set_rollback(True)

    # It takes the version that the rolled-back write had.
    api.post("/sessions/s/entries", json={"entries": pointing(b=[1, 1])})
    assert search() == other_worker() == ["a", "b"]
    assert knowledge.fingerprint("s") != undone


def test_a_rolled_back_savepoint_leaves_no_trace(knowledge, search):
    with transaction.atomic():
        knowledge.put_many("s", pointing(a=[1, 0]))
        with transaction.atomic():
            knowledge.put_many("s", pointing(undone=[1, 1]))
            knowledge.warm("s")
            transaction.set_rollback(True)
        knowledge.put_many("s", pointing(b=[1, 1]))
    assert search() == ["a", "b"]


def test_an_old_snapshot_is_not_served_newer_rows(knowledge, search):
    knowledge.put_many("s", pointing(a=[1, 0]))
    with transaction.atomic():
        connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        assert search() == ["a"]
        assert race(lambda: (knowledge.put_many("s", pointing(b=[1, 1])), search())[1]) == [["a", "b"]]
        assert search() == ["a"]
    assert search() == ["a", "b"]


def test_racing_writers_each_find_their_write_at_once(knowledge, search, source):
    def write(writer):
        for number in range(15):
            name = f"{writer}.{number}"
            knowledge.put("s", "x", id=name, embedding=[1, number])
            assert name in search()
            if number % 3:
                knowledge.delete("s", name)
                assert name not in search()

    assert race(*(lambda writer=writer: write(writer) for writer in range(3))) == [None] * 3
    assert sorted(search()) == sorted(ids(knowledge.scan("s")))


def test_a_hit_that_changes_during_a_scan_is_ranked_again(knowledge, configure, monkeypatch):
    configure(MIRROR_BYTES=0)
    knowledge.put_many("s", pointing(a=[1, 0], b=[1, 1]))
    read = in_database.rows

    def edit_first(*arguments, **options):
        monkeypatch.undo()
        knowledge.put("s", "edited", id="a", embedding=[-1, 0])
        return read(*arguments, **options)

    monkeypatch.setattr(in_database, "rows", edit_first)
    assert contents(knowledge.semantic_query("s", embedding=[1, 0])) == ["b", "edited"]


def test_catching_up_reads_only_what_changed(knowledge, search, monkeypatch):
    knowledge.put_many("s", [{"content": "x", "embedding": [0, 1]}] * 50)
    knowledge.warm("s")
    applied, apply = [], Replica.apply
    monkeypatch.setattr(Replica, "apply", lambda *args: (applied.append(len(args[-1])), apply(*args)))

    search()
    knowledge.put_many("s", pointing(a=[1, 0]))
    assert search()[0] == "a"
    knowledge.delete("s", "a")
    assert "a" not in search()
    assert applied == [1, 0]


def test_memory_stays_near_the_cap_and_a_session_too_big_for_it_is_still_searched(knowledge, configure):
    cap = 2**21
    configure(MIRROR_BYTES=cap)
    vectors = np.random.default_rng(0).normal(size=(900, 384))
    entries = [
        {"id": str(at), "content": f"note {at} " * 30, "embedding": vector, "metadata": {"seq": at}}
        for at, vector in enumerate(vectors)
    ]
    sizes = {"big": 900, **dict.fromkeys("abcdef", 200)}
    for session, size in sizes.items():
        knowledge.put_many(session, entries[:size])
    knowledge.semantic_query("big", "note", mode="keyword")

    tracemalloc.start()
    try:
        for session in sizes:
            hits = knowledge.semantic_query(session, "7", 1, {"seq": {"$lt": 99}}, embedding=vectors[7])
            assert (ids(hits), mirror().size <= cap) == (["7"], True)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert cap / 2 < held < cap * 1.2


def test_a_session_whose_terms_outgrow_the_cap_is_not_loaded_again_and_again(knowledge, configure):
    configure(MIRROR_BYTES=2**19)
    knowledge.put("s", " ".join(map(str, range(5000))), embedding=[1])
    trips = []
    for _ in range(3):
        with round_trips() as sent:
            assert knowledge.semantic_query("s", "4999", mode="keyword")
        trips.append(len(sent))
    assert trips == [1, 3, 3]


def test_dead_rows_do_not_pile_up(knowledge):
    for _ in range(60):
        knowledge.put("s", "x" * 20_000, id="a", embedding=[1])
        knowledge.semantic_query("s", embedding=[1])
        assert mirror().size < 400_000


def held_copy(subject, kind, name):
    corpus = mirror().use(Place(subject, kind, name), lambda found: found)
    return weakref.ref(corpus.replica)


@pytest.mark.parametrize(
    ("delete", "left"),
    [
        (lambda store: store.knowledge.delete_session("s"), [False, True, True]),
        (lambda store: store.sessions.delete("s"), [False, True, True]),
        (lambda store: store.tools.delete("s"), [True, True, False]),
        (lambda store: store.erase(), [False, False, False]),
    ],
)
def test_what_a_worker_deletes_leaves_its_memory(local, quick, delete, left):
    quick.put("s", "secret")
    quick.put("other", "secret")
    local.tools.put("s", [{"name": "secret"}])
    places = [("session", "s"), ("session", "other"), ("toolset", "s")]
    copies = [held_copy(local.subject, *place) for place in places]
    delete(local)
    assert [copy() is not None for copy in copies] == left


def test_an_idle_worker_lets_go_of_its_copies(local, knowledge, search, monkeypatch):
    monkeypatch.setattr(cache, "_IDLE_SECONDS", 0.05)
    knowledge.put_many("s", pointing(a=[1, 0]))
    for _ in range(2):
        copy = held_copy(local.subject, "session", "s")
        wait_until(lambda copy=copy: copy() is None and mirror().size == 0)
    assert search() == ["a"]


def test_a_backup_restored_under_a_running_worker_is_read_afresh(local, knowledge, search):
    knowledge.put_many("s", pointing(a=[1, 0]))
    knowledge.put_many("s", pointing(lost=[1, 1]))
    assert search() == ["a", "lost"]

    # As a restore leaves things: the same epoch at an earlier version, in a table that was written anew.
    knowledge.delete("s", "lost")
    Corpus.objects.filter(session__subject=local.subject).update(version=1, last_removal=0)
    connection.cursor().execute("VACUUM FULL vendostore_corpora")

    knowledge.put_many("s", pointing(b=[1, 1]))
    assert search() == ["a", "b"]
