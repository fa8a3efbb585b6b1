"""Entries' times, payloads and TTLs, and the order of a scan."""

import pytest

from tests.knowledge.lifetimes import age, seconds_left
from tests.operations.subjects import exported, restore
from vendostore.contract.errors import Invalid, RevisionConflict
from vendostore.core.purge import purge_expired


def ids(entries):
    return [entry.id for entry in entries]


def test_a_scan_takes_an_order_a_prefix_and_a_limit(knowledge):
    for id in "a:1", "a%:1", "a:2", "b", "a:1":
        knowledge.put("s", "", {"name": id}, id=id)
    assert ids(knowledge.scan("s", limit=3)) == ["a:1", "a%:1", "a:2"]
    assert ids(knowledge.scan("s", order="latest", limit=3)) == ["a:1", "b", "a:2"]
    assert ids(knowledge.scan("s", prefix="a%")) == ["a%:1"]
    folders = knowledge.list_folders("s", prefix="a")
    assert {each.name: each.metadata["name"] for each in folders} == {"a": "a:1", "a%": "a%:1"}
    for name, bad in ("order", "any"), ("limit", 0), ("prefix", "\x00"):
        with pytest.raises(Invalid, match=name):
            knowledge.scan("s", **{name: bad})


def test_an_edit_moves_updated_at_and_keeps_the_payload_and_ttl(knowledge):
    knowledge.put("s", "one", id="a", payload={"z": "\x00", "a": 1}, ttl_seconds=60)
    first, edited = knowledge.get("s", "a"), knowledge.update("s", "a", "two")
    assert first.created_at == first.updated_at == edited.created_at < edited.updated_at
    for entry in edited, *knowledge.semantic_query("s", "two"), *knowledge.scan("s"):
        assert (entry.payload, entry.ttl_seconds, entry.updated_at) == (first.payload, 60, edited.updated_at)


def test_an_expired_entry_is_absent_everywhere_and_its_id_starts_afresh(quick, source, subject):
    for id, seconds in ("old:1", 100), ("new:1", 300):
        quick.put("s", "note", {"identity_key": "k", "tool_name": id}, id=id, ttl_seconds=seconds, payload={})
    old = quick.semantic_query("s", "note")[0]
    age(subject, 200)
    quick.refresh("s", ["old:1", "absent"])
    assert quick.get("s", "old:1") is None
    assert ids(quick.scan("s")) == ids(quick.semantic_query("s", "note")) == ["new:1"]
    assert [each.tool_name for each in quick.list_artifacts("s")] == ["new:1"]
    assert [each.name for each in quick.list_folders("s")] == ["new"]

    quick.put("s", "note", id="old:1")
    assert ids(quick.scan("s")) == ids(quick.semantic_query("s", "note")) == ["new:1", "old:1"]
    assert quick.get("s", "old:1").created_at > old.created_at
    with pytest.raises(RevisionConflict):
        quick.update("s", "old:1", "stale", expected_revision=old.revision)


def test_the_purge_reclaims_only_expired_entries(quick, subject):
    quick.put_many(
        "s", [{"content": "note", "ttl_seconds": 100}] * 1100 + [{"content": "note", "id": "kept"}]
    )
    quick.warm("s")
    age(subject, 200)
    purge_expired()
    assert seconds_left(subject) == [None]
    assert ids(quick.semantic_query("s", "note")) == ["kept"]


def test_an_export_keeps_times_payloads_and_lifetimes(local, quick, subject):
    quick.put("s", "gone", ttl_seconds=100)
    for text in "one", "two":
        quick.put("s", text, id="a", payload={"v": text}, ttl_seconds=1000)
    age(subject, 200)
    before, data = quick.scan("s"), exported(subject)
    local.erase()
    restore(data)
    assert quick.scan("s") == before
    [left] = seconds_left(subject)
    assert 700 < left <= 800
