"""`reembed` works on a whole database, so these tests hide the other tests' sessions from it."""

import io

import pytest
from django.core.management import CommandError, call_command
from django.db.models import Q

from knowledge import reembedding
from tests.knowledge.embedders import OtherWordEmbedder, WordEmbedder, path_of
from tests.knowledge.samples import contents, noted
from tests.support.waiting import race
from vendostore import errors


@pytest.fixture
def reembed(subject, monkeypatch):
    mine = reembedding._live().filter(Q(session__subject=subject) | Q(toolset__subject=subject))
    monkeypatch.setattr(reembedding, "_live", mine.all)
    return lambda *options: call_command("reembed", *options, stdout=io.StringIO())


@pytest.fixture
def switch(configure):
    return lambda: configure(EMBEDDER=path_of(OtherWordEmbedder))


def test_another_model_of_the_same_width_is_refused_until_reembed(local, quick, switch, reembed, capsys):
    quick.put_many("s", [*noted("red fox", "blue\x00 hen " * 200, ""), {"content": "red", "index": False}])
    local.tools.put("t", [{"name": "paint", "description": "red"}])
    local.sessions.put("s", ttl_seconds=600)
    assert quick.semantic_query("s", "red")
    switch()

    for call in quick.semantic_query, quick.put, lambda _, text: local.tools.search("t", text):
        with pytest.raises(errors.EmbeddingModelMismatch, match=r"words, 384.*other words, 384.*reembed"):
            call("s", "red")
    before = quick.scan("s"), local.sessions.get("s"), local.tools.get("t")
    assert reembed() == "Sessions and toolsets moved to other words: 2"

    assert "3/3" in capsys.readouterr().err
    hits = quick.semantic_query("s", "red fox", mode="vector")
    assert (len(hits), hits[0].content, hits[0].score) == (2, "red fox", pytest.approx(1))
    assert local.tools.search("t", "red")
    assert (quick.scan("s"), local.sessions.get("s"), local.tools.get("t")) == before
    assert (reembed()[-1], reembed("--all")[-1]) == ("0", "2")


def test_a_stopped_run_leaves_each_session_whole_and_goes_on(quick, switch, reembed, monkeypatch):
    quick.put("first", "fine")
    quick.put_many("second", noted(*["fine"] * 70, "breaks"))
    switch()
    with monkeypatch.context() as patch:
        patch.setattr(WordEmbedder, "before", lambda _, texts: 1 / ("breaks" not in texts))
        with pytest.raises(CommandError, match="embedder failed"):
            reembed()

    assert quick.semantic_query("first", "fine")
    with pytest.raises(errors.EmbeddingModelMismatch):
        quick.semantic_query("second", "fine")
    assert reembed().endswith(": 1")
    assert quick.semantic_query("second", "breaks")[0].content == "breaks"


def test_changes_during_a_run_are_kept(quick, reembed, monkeypatch):
    quick.put_many("s", [{"id": name, "content": name} for name in ("edited", "deleted")])

    def change(*_):
        monkeypatch.setattr(WordEmbedder, "before", lambda *_: None)
        race(
            lambda: (
                quick.put("s", "new text", id="edited"),
                quick.delete("s", "deleted"),
                quick.put("s", "added"),
            )
        )

    monkeypatch.setattr(WordEmbedder, "before", change)
    reembed("--all")
    hits = quick.semantic_query("s", "new text", mode="vector")
    assert (contents(hits), hits[0].score) == (["new text", "added"], pytest.approx(1))


def test_callers_own_vectors_are_replaced_only_on_request(quick, reembed):
    quick.put("s", "red", embedding=[1, 0])
    assert reembed().endswith("(see --own-vectors): 1")
    assert quick.semantic_query("s", embedding=[1, 0])
    reembed("--own-vectors")
    assert contents(quick.semantic_query("s", "red")) == ["red"]


def test_text_stored_with_no_embedder_gets_vectors(local, configure, switch, reembed):
    configure(EMBEDDER="none")
    local.knowledge.put("s", "red")
    with pytest.raises(CommandError, match="no model"):
        reembed()
    switch()
    reembed()
    assert contents(local.knowledge.semantic_query("s", "red", mode="vector")) == ["red"]


def test_putting_a_toolset_again_moves_it_too(local, quick, switch):
    local.tools.put("t", [{"name": "paint"}])
    switch()
    local.tools.put("t", [{"name": "paint"}])
    assert local.tools.search("t", "paint")
