"""A write whose reply is lost is sent again, and takes effect once."""

import uuid
from datetime import timedelta

import pytest
from django.db.models import F

from tests.support.waiting import race
from threads.models import Receipt
from vendostore import errors
from vendostore.client import transport
from vendostore.core.db import shard_of
from vendostore.core.models import Request
from vendostore.core.purge import purge_expired


@pytest.fixture
def id():
    return uuid.uuid4().hex


def test_a_write_whose_reply_is_lost_lands_once(proxy, lossy):
    thread_id = str(uuid.uuid4())
    for write in (
        lambda: lossy.threads.append(thread_id, [{"n": 1}], expected_tail=-1),
        lambda: lossy.knowledge.put("s", "once", index=False),
        lambda: lossy.elicitation.set_pending("s", "Once?", replace=False),
    ):
        proxy.replies_to_lose = 1
        write()
        assert proxy.replies_to_lose == 0
    assert lossy.threads.messages(thread_id) == [{"n": 1}]
    assert [entry.content for entry in lossy.knowledge.scan("s")] == ["once"]
    assert [question.status for question in lossy.elicitation.list().items] == ["pending"]


def test_a_pop_whose_reply_is_lost_is_not_repeated(proxy, lossy):
    thread_id = str(uuid.uuid4())
    lossy.threads.append(thread_id, [{"n": 1}, {"n": 2}])
    proxy.replies_to_lose = 1
    with pytest.raises(errors.Unavailable, match="may have taken effect"):
        lossy.threads.pop(thread_id)
    assert lossy.threads.messages(thread_id) == [{"n": 1}]


def test_retries_end(proxy, lossy, monkeypatch):
    monkeypatch.setattr(transport, "_RETRY_PAUSES", (0.001, 0.001))
    proxy.replies_to_lose = 10
    with pytest.raises(errors.Unavailable):
        lossy.describe()
    assert proxy.replies_to_lose == 7


WRITES = {
    "append": lambda store, id: store.threads.append(id, [{"id": "m"}], title="mine"),
    "append with a key": lambda store, id: store.threads.append(id, [{"id": "m"}], idempotency_key="k"),
    "upsert_many": lambda store, id: store.threads.upsert_many(id, [{"id": "m"}], title="mine"),
    "put_many": lambda store, id: [
        store.knowledge.put(id, "mine", {"identity_key": "k"}, id="e", index=False)
    ],
}
MEANWHILE = {
    "edit": lambda store, id: (
        store.threads.upsert_many(id, [{"id": "m", "text": "theirs"}], title="theirs"),
        store.knowledge.put(id, "theirs", id="e", index=False),
    ),
    "newer artifact": lambda store, id: store.knowledge.put(id, "newer", {"identity_key": "k"}, index=False),
    "clear": lambda store, id: (store.threads.clear(id), store.knowledge.delete_session(id)),
    "delete": lambda store, id: (store.threads.delete(id), store.sessions.delete(id)),
    "erase": lambda store, id: store.erase(),
}


@pytest.mark.parametrize("meanwhile", MEANWHILE.values(), ids=MEANWHILE)
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_retry_undoes_nothing_that_others_did_in_between(proxy, lossy, local, id, write, meanwhile):
    def stored():
        entries = local.knowledge.scan(id), local.knowledge.get_artifact(id, "k")
        return local.threads.get(id), local.threads.list(id), local.sessions.get(id), entries

    left_by_others = []
    proxy.replies_to_lose = 1
    proxy.before_losing = lambda: (meanwhile(local, id), left_by_others.append(stored()))
    assert [each.revision for each in write(lossy, id)] == [1]
    assert [stored()] == left_by_others


def test_racing_tries_of_one_request_write_once_and_are_told_the_same(api, local, id):
    headers = {"Vendostore-Request-Id": "r1"}
    for path, body in [
        (f"/threads/{id}/messages", {"messages": [{}, {}]}),
        (f"/sessions/{id}/entries", {"entries": [{"content": ""}, {"content": ""}]}),
    ]:
        first, *others = race(*[lambda p=path, b=body: api.post(p, json=b, headers=headers).json()] * 6)
        assert others == [first] * 5
        assert [item["id"] for item in api.get(path).json()["items"]] == [
            item["id"] for item in first["items"]
        ]


def test_a_request_id_that_is_used_again_swallows_no_other_write_and_keeps_no_refusal(api, local, id):
    def append(thread, **body):
        return api.post(f"/threads/{thread}/messages", json=body, headers={"Vendostore-Request-Id": "r1"})

    assert append(id, messages=[{"n": 2}], expected_tail=0).status_code == 409
    for thread in id, f"{id}-other":
        append(thread, messages=[{"n": 1}])
    assert append(id, messages=[{"n": 2}], expected_tail=0).status_code == 200
    assert local.threads.messages(id) == [{"n": 1}, {"n": 2}]
    assert local.threads.messages(f"{id}-other") == [{"n": 1}]


def test_keys_that_the_client_mints_last_a_day_and_the_callers_as_long_as_the_thread(remote, subject, id):
    for key in None, None, "mine":
        remote.threads.append(id, [{}], idempotency_key=key)
    requests = Request.objects.filter(shard=shard_of(subject))
    for hours, left in (23, 3), (1, 0):
        requests.update(expires_at=F("expires_at") - timedelta(hours=hours))
        purge_expired()
        assert requests.count() == left
    assert [receipt.key for receipt in Receipt.objects.filter(shard=shard_of(subject))] == ["mine"]
