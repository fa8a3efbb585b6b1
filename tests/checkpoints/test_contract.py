"""`store.checkpoints`, without the adapter."""

import uuid

import pytest

import vendostore
from tests.checkpoints.examples import blob, checkpoint, write
from vendostore.contract.errors import AlreadyExists, Forbidden, Invalid, NotFound, ThreadNotOwned
from vendostore.core.auth.principals import SCOPES


@pytest.fixture
def thread():
    return uuid.uuid4().hex


def ids(store, thread, *namespace):
    return [each["id"] for each in store.checkpoints.list(thread, *namespace).items]


def keys(store, thread, *wanted):
    return {each["key"] for each in store.checkpoints.read_blobs(thread, list(wanted))}


def test_a_refused_save_stores_nothing(store, stranger, thread):
    with pytest.raises(NotFound, match="absent"):
        store.checkpoints.save(thread, blobs=[blob("a")], checkpoint=checkpoint("1", needs=["absent"]))
    assert store.threads.get(thread) is None

    store.checkpoints.save(thread, blobs=[blob("a", "first")])
    with pytest.raises(AlreadyExists):
        store.checkpoints.save(thread, blobs=[blob("b"), blob("a", "other")], checkpoint=checkpoint("1"))
    with pytest.raises(ThreadNotOwned):
        stranger.checkpoints.save(thread, checkpoint=checkpoint("1"))
    assert (ids(store, thread), store.checkpoints.read_blobs(thread, ["a", "b"])) == (
        [],
        [blob("a", "first")],
    )


def test_blobs_are_read_with_what_they_need_short_of_the_known(store, thread):
    chain = [blob("a", needs=["c"]), blob("b", needs=["a"]), blob("c", needs=["b", "d"]), blob("d")]
    store.checkpoints.save(thread, blobs=chain)
    assert keys(store, thread, "c") == {"a", "b", "c", "d"}
    assert store.checkpoints.read_blobs(thread, ["c"], ["b"]) == chain[2:]


def test_pages_miss_nothing_where_namespaces_share_an_id(store, thread):
    places = [(id, namespace) for id in "321" for namespace in ("b", "a", "")]
    for id, namespace in places:
        store.checkpoints.save(thread, checkpoint=checkpoint(id, namespace=namespace))
    for namespace, expected in (None, places), ("a", places[1::3]):
        pages = [store.checkpoints.list(thread, namespace, limit=2)]
        while cursor := pages[-1].next_cursor:
            pages.append(store.checkpoints.list(thread, namespace, limit=2, cursor=cursor))
        assert [(each["id"], each["namespace"]) for page in pages for each in page.items] == expected


def test_a_deleted_checkpoint_stays_unlisted_only_while_another_builds_on_it(store, thread):
    save = store.checkpoints.save
    for id, parent_id in ("1", None), ("2", "1"), ("3", "2"):
        row = checkpoint(id, parent_id, run_id=f"run {id}", builds_on_parent=id == "3")
        save(thread, blobs=[blob(f"k{id}")], writes=[write(id, needs=[f"k{id}"])], checkpoint=row)
    save(thread, blobs=[blob("early")], writes=[write("4", needs=["early"])])

    assert store.checkpoints.delete_runs(["run 1", "run 2"]) == [thread]
    assert (ids(store, thread), keys(store, thread, "k1", "k2", "k3")) == (["3"], {"k2", "k3"})
    assert [each["id"] for each in store.checkpoints.ancestors(thread, "", "3", ["messages"])] == ["2"]
    save(thread, checkpoint=checkpoint("4", "3"))
    store.checkpoints.prune(thread)
    assert (ids(store, thread), keys(store, thread, "k2", "k3", "early")) == (["4"], {"early"})


def test_only_the_latest_checkpoint_changes_the_messages(store, thread):
    def save(id, after, whole=False):
        shown = {"at": id, "after": after, "whole": whole, "messages": [{"id": id}], "removed": []}
        is_behind = store.checkpoints.save(thread, checkpoint=checkpoint(id, after), conversation=shown)
        return is_behind, "".join(each["id"] for each in store.threads.messages(thread))

    assert [save("1", None), save("3", "1"), save("3", "1")] == [(False, "1"), (False, "13"), (False, "13")]
    assert save("2", "1") == (False, "13")
    assert [save("4", "2"), save("5", "4")] == [(True, "13"), (True, "13")]
    assert [save("5", "4", whole=True), save("6", "5")] == [(False, "5"), (False, "56")]


@pytest.mark.parametrize(
    ("field", "given"),
    [
        ("blobs.key", {"blobs": [blob("a b")]}),
        *(("blobs.data", {"blobs": [{**blob("a"), "data": data}]}) for data in ("é", "AAAA=", "A", None)),
        ("blobs", {"blobs": [blob("a"), blob("a")]}),
        ("writes.index", {"writes": [write("1", index=2**31)]}),
        ("checkpoint.namespace", {"checkpoint": checkpoint("1", namespace="\0")}),
        ("checkpoint.id", {"checkpoint": checkpoint("注" * 100)}),
        ("conversation.at", {"conversation": {}}),
        ("ttl_seconds", {"ttl_seconds": 0}),
    ],
)
def test_bad_input_is_refused_by_name(local, thread, field, given):
    with pytest.raises(Invalid) as refused:
        local.checkpoints.save(thread, **given)
    assert refused.value.details["field"] == field


def test_the_longest_names_fit_the_index(local, thread):
    def text(length):
        return "".join(uuid.uuid4().hex for _ in range(length // 32 + 1))[:length]

    local.checkpoints.save(thread, writes=[write(id := text(255), namespace=text(2000), task_id=text(255))])
    local.checkpoints.save(thread, checkpoint=checkpoint(id, namespace=text(2000)))
    assert ids(local, thread) == [id]


def test_no_token_opens_them(server, remote, thread):
    with vendostore.connect(server.url, remote.mint_token(SCOPES).token) as browser:
        for call in browser.checkpoints.save, browser.checkpoints.list:
            with pytest.raises(Forbidden, match="token"):
                call(thread)
