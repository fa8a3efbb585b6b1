"""Moving corpora to the configured model. Each moves in one transaction, so a stopped run loses little."""

import uuid
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from django.db.models import F, Q, QuerySet

from knowledge.corpora import NO_VECTORS, OWN_VECTORS
from knowledge.indexing import Index, Passage, configured_model, index_texts
from knowledge.models import Corpus, Entry
from knowledge.writing import entry_size, replace_passages
from vendostore.contract import codec
from vendostore.contract.errors import Invalid
from vendostore.contract.fields import storable
from vendostore.core.db import atomic, borrowing
from vendostore.core.db.columns import Clock

_BATCH = 64


class Report(NamedTuple):
    moved: int
    left_with_own_vectors: int


class _Embedded(NamedTuple):
    version: int
    size: int
    passages: Sequence[Passage]


@borrowing
def reembed(
    *,
    own_vectors: bool = False,
    everything: bool = False,
    on_start: Callable[[int], object] = lambda total: None,
    on_progress: Callable[[int], object] = lambda entries: None,
) -> Report:
    """Embed again what another model embedded. Revisions, fingerprints and lifetimes stay as they are."""
    model = configured_model()
    if model == NO_VECTORS:
        raise Invalid('There is no model to move to: EMBEDDER is "none".')
    due = _live() if everything else _live().exclude(model=model)
    # The caller's vectors may be their only copy, and their searches would stop matching.
    left = 0 if own_vectors else due.filter(model=OWN_VECTORS).count()
    due = due if own_vectors else due.exclude(model=OWN_VECTORS)
    on_start(_ranked().filter(corpus__in=due).count())
    keys = list(due.order_by("pk").values_list("shard", "pk"))
    return Report(sum(_move(due, shard, key, on_progress) for shard, key in keys), left)


def _live() -> QuerySet[Corpus]:
    return Corpus.objects.filter(Q(session__expires_at=None) | Q(session__expires_at__gt=Clock()), size__gt=0)


def _ranked() -> QuerySet[Entry]:
    return Entry.objects.filter(passage__shard=F("shard"), passage__corpus=F("corpus"), passage__position=0)


def _move(due: QuerySet[Corpus], shard: int, corpus: int, on_progress: Callable[[int], object]) -> bool:
    entries = _ranked().filter(shard=shard, corpus_id=corpus).order_by("pk")
    embedded: dict[int, _Embedded] = {}
    # Workers on the old model may write meanwhile. Each round embeds what the last one missed, with no lock.
    while True:
        with atomic():
            locked = Corpus.objects.filter(shard=shard, pk=corpus).select_for_update(no_key=True).exists()
            if not (locked and due.filter(shard=shard, pk=corpus).exists()):
                return False
            versions = dict(entries.values_list("pk", "version"))
            missing = [
                key for key, at in versions.items() if key not in embedded or embedded[key].version != at
            ]
            if not missing:
                _swap(shard, corpus, {key: embedded[key] for key in versions})
                return True
        for at in range(0, len(missing), _BATCH):
            embedded.update(_embed(entries.filter(pk__in=missing[at : at + _BATCH])))
            on_progress(len(missing[at : at + _BATCH]))


def _embed(entries: QuerySet[Entry]) -> dict[int, _Embedded]:
    found = list(entries.values_list("pk", "version", "content", "metadata", "payload"))
    texts = [storable(codec.decode(row[2])) for row in found]
    passages = index_texts("", texts, None).passages
    return {
        key: _Embedded(version, entry_size(text, metadata, payload), its)
        for (key, version, _, metadata, payload), text, its in zip(found, texts, passages, strict=True)
    }


def _swap(shard: int, corpus: int, embedded: dict[int, _Embedded]) -> None:
    remaining = iter(embedded.items())
    while batch := dict(islice(remaining, 8 * _BATCH)):
        index = Index(configured_model(), [each.passages for each in batch.values()])
        replace_passages(shard, corpus, list(batch), [each.size for each in batch.values()], index)
    Corpus.objects.filter(shard=shard, pk=corpus).update(epoch=uuid.uuid4())
