"""Writing, reading, editing and deleting entries, through every way in."""

import pytest

from tests.knowledge.samples import contents, ids, noted, pointing
from tests.support.waiting import wait_until
from vendostore import errors


def test_content_and_metadata_come_back_exactly(knowledge):
    texts = ["a\x00b", "x\ud83d", "  padded  ", "", " \n", "\\u0000", "😀"]
    metadata = {"zz": 1, "b": {"yy": 1.0, "a": 9007199254740993}, "big": 1e23}
    knowledge.put_many("s", [{"content": text, "metadata": metadata} for text in texts])

    entries = knowledge.scan("s")
    assert contents(entries) == texts
    assert {repr(entry.metadata) for entry in entries} == {repr(metadata)}
    hits = knowledge.semantic_query("s", "padded \x00 \ud83d")
    assert sorted(contents(hits)) == sorted(text for text in texts if text.strip())
    assert all(hit.passage == hit.content for hit in hits)


def test_putting_a_known_id_replaces_the_entry_in_its_place(knowledge):
    knowledge.put_many("s", pointing(a=[1, 0], b=[0, 1]))
    born = knowledge.get("s", "a").created_at

    written = knowledge.put_many(
        "s", [*pointing(c=[1, 1]), {"id": "a", "content": "A", "embedding": [-1, 0]}]
    )

    assert [(each.id, each.revision) for each in written] == [("c", 1), ("a", 2)]
    assert contents(knowledge.scan("s")) == ["A", "b", "c"]
    assert knowledge.get("s", "a").created_at == born
    assert ids(knowledge.semantic_query("s", embedding=[1, 0])) == ["c", "b", "a"]


def test_an_edit_lands_only_on_the_expected_revision(knowledge):
    knowledge.put("s", "apples", {"identity_key": "k"}, id="é ?#%")

    edited = knowledge.update("s", "é ?#%", "pears", expected_revision=1)
    with pytest.raises(errors.RevisionConflict) as conflict:
        knowledge.update("s", "é ?#%", "plums", expected_revision=1)

    assert (edited.content, edited.metadata, edited.revision) == ("pears", {"identity_key": "k"}, 2)
    assert conflict.value.details["revision"] == 2
    assert knowledge.get("s", "é ?#%") == knowledge.get_artifact("s", "k") == edited
    assert knowledge.semantic_query("s", "apples", mode="keyword") == []
    assert contents(knowledge.semantic_query("s", "pears", mode="keyword")) == ["pears"]


def test_an_edit_with_a_revision_creates_nothing_and_one_without_does(store, knowledge):
    with pytest.raises(errors.RevisionConflict):
        knowledge.update("s", "a", "text", expected_revision=1)
    assert store.sessions.get("s") is None
    assert knowledge.update("s", "a", "text").revision == 1


def test_an_unindexed_entry_is_listed_but_not_ranked_until_an_edit_says_so(knowledge):
    knowledge.put("s", "hidden", id="a", index=False)
    knowledge.update("s", "a", "still hidden")
    assert (ids(knowledge.scan("s")), knowledge.semantic_query("s", "hidden")) == (["a"], [])

    knowledge.update("s", "a", "shown", index=True)
    assert ids(knowledge.semantic_query("s", "shown")) == ["a"]
    knowledge.update("s", "a", "")
    assert knowledge.semantic_query("s", "shown") == []


def test_deleting_entries_leaves_the_session_and_creates_none(store, knowledge):
    store.sessions.put("s", ttl_seconds=600)
    knowledge.put_many("s", pointing(a=[1, 0], b=[0, 1]))

    knowledge.delete("s", "a")
    knowledge.delete("s", "a")
    assert knowledge.get("s", "a") is None
    assert ids(knowledge.semantic_query("s", embedding=[1, 0])) == ["b"]

    knowledge.delete_session("s")
    knowledge.delete_session("absent")
    assert knowledge.put_many("absent", []) == knowledge.scan("s") == []
    assert [(each.id, each.ttl_seconds) for each in store.sessions.list().items] == [("s", 600)]


def test_an_expired_session_reads_as_empty_and_starts_again(store, knowledge):
    knowledge.put("s", "old", {"identity_key": "k"}, embedding=[1, 0])
    assert knowledge.semantic_query("s", embedding=[1, 0])
    store.sessions.put("s", ttl_seconds=0.05)
    wait_until(lambda: knowledge.scan("s") == [])

    assert knowledge.semantic_query("s", embedding=[1, 0]) == knowledge.list_artifacts("s") == []
    assert not knowledge.has_artifact("s", "k")
    knowledge.put("s", "new", embedding=[1, 0, 0])
    assert contents(knowledge.semantic_query("s", embedding=[1, 0, 0])) == ["new"]


def test_two_subjects_can_use_one_session_id_and_erasing_one_spares_the_other(store, stranger):
    for each, text in (store, "mine"), (stranger, "theirs"):
        each.knowledge.put("s", text, id="a", embedding=[1])
        each.tools.put("t", [{"name": text}])
    assert contents(store.knowledge.semantic_query("s", embedding=[1])) == ["mine"]

    store.erase()

    assert (store.knowledge.semantic_query("s", embedding=[1]), store.tools.get("t")) == ([], None)
    assert contents(stranger.knowledge.semantic_query("s", embedding=[1])) == ["theirs"]
    assert stranger.tools.lookup("t", "theirs")


def test_the_fingerprint_changes_with_every_change_and_never_repeats(store, knowledge):
    def put():
        knowledge.put("s", "same", id="a", embedding=[1])

    seen = [knowledge.fingerprint("s")]
    for change in (
        put,
        put,
        lambda: knowledge.update("s", "a", "edited", embedding=[1]),
        lambda: knowledge.delete("s", "a"),
        put,
        lambda: knowledge.delete_session("s"),
        lambda: (store.sessions.delete("s"), put()),
    ):
        change()
        seen.append(knowledge.fingerprint("s"))

    assert len(set(seen)) == len(seen)
    knowledge.semantic_query("s", embedding=[1])
    knowledge.delete("s", "absent")
    assert knowledge.fingerprint("s") == seen[-1]


def test_the_longest_ids_and_a_long_identity_key_work(knowledge):
    name = "".join(chr(0x20000 + 37 * at) for at in range(255))
    key = "".join(str(at * 7919) for at in range(2000))
    knowledge.put(name, "found", {"identity_key": key}, id=name, index=False)
    assert knowledge.get_artifact(name, key).id == name


@pytest.mark.parametrize(
    ("entry", "field"),
    [
        ({}, "entries[1].content"),
        ({"content": 5}, "entries[1].content"),
        ({"content": "x", "metdata": {}}, "entries[1].metdata"),
        ({"content": "x", "id": "a/b"}, "entries[1].id"),
        ({"content": "x", "id": "good"}, "entries"),
        ({"content": "x", "index": "no"}, "entries[1].index"),
        ({"content": "x", "metadata": []}, "entries[1].metadata"),
        ({"content": "x", "metadata": {"a": "\x00"}}, "entries[1].metadata"),
        ({"content": "x", "metadata": {"seq": "3"}}, "entries[1].metadata.seq"),
        ({"content": "x", "metadata": {"identity_key": 3}}, "entries[1].metadata.identity_key"),
        ({"content": "x", "embedding": [0, 0]}, "entries[1].embedding"),
        ({"content": "x", "embedding": [1e39, 1]}, "entries[1].embedding"),
        ({"content": "x", "embedding": [10**400, 1]}, "entries[1].embedding"),
        ({"content": "x", "embedding": ["1", 0]}, "entries[1].embedding"),
        ({"content": "x", "embedding": [[1, 0]]}, "entries[1].embedding"),
        ({"content": "x", "embedding": []}, "entries[1].embedding"),
        ({"content": "x", "embedding": [1] * 4097}, "entries[1].embedding"),
        ({"content": "x", "embedding": [1, 0, 0]}, "entries"),
        ({"content": "x"}, "entries"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_one_bad_entry_is_named_and_stops_its_whole_batch(knowledge, entry, field):
    knowledge.put_many("s", pointing(earlier=[0, 1]))
    with pytest.raises(errors.Invalid) as refusal:
        knowledge.put_many("s", [*pointing(good=[1, 0]), entry])
    assert refusal.value.details["field"] == field
    assert ids(knowledge.semantic_query("s", embedding=[1, 0])) == ["earlier"]


def test_too_much_text_to_embed_is_refused_with_a_way_out(knowledge):
    text = "word " * 220_000
    with pytest.raises(errors.LimitExceeded, match=r"MAX_EMBED_BYTES.*smaller batches.*index=False"):
        knowledge.put_many("s", noted(text, text))
    knowledge.put("s", text * 2, index=False)
    assert contents(knowledge.scan("s")) == [text * 2]


@pytest.mark.parametrize("neighbours", [0, 1])
def test_a_callers_vector_is_kept_by_an_edit_of_the_metadata_and_never_replaced(knowledge, neighbours):
    knowledge.put("s", "north", id="e", embedding=[3, 4])
    knowledge.put_many("s", [{"content": "south", "embedding": [-3, -4]}] * neighbours)
    assert knowledge.update("s", "e", "north", {"seen": True}).revision == 2
    with pytest.raises(errors.EmbeddingModelMismatch, match="Pass the new content's embedding"):
        knowledge.update("s", "e", "east")
    with pytest.raises(errors.EmbeddingModelMismatch):
        knowledge.put("s", "north", id="e")
    hit = knowledge.semantic_query("s", embedding=[3, 4])[0]
    assert (hit.content, hit.metadata, hit.score) == ("north", {"seen": True}, pytest.approx(1))
