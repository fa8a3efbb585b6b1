"""Reclaiming expired entries. Readers skip them whether or not this has run."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef

from knowledge.models import Corpus, Entry
from vendostore.core.db import rows
from vendostore.core.models import Session
from vendostore.core.purge import Purgeable

_PURGE = "SELECT vendostore_purge_entries(%(shard)s, %(sessions)s::bigint[])"


def purgeable() -> Purgeable:
    """The rows are the entries' sessions, because every writer of entries locks the session first."""
    entries = Entry.objects.expired().filter(shard=OuterRef("shard"), corpus=OuterRef("pk"))
    corpora = Corpus.objects.filter(Exists(entries), shard=OuterRef("shard"), session=OuterRef("pk"))
    return Purgeable(Session.objects.filter(Exists(corpora)), _remove)


def _remove(shard: int, sessions: Sequence[int]) -> None:
    rows(_PURGE, {"shard": shard, "sessions": list(sessions)})
