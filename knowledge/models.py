from django.contrib.postgres.functions import RandomUUID
from django.db import models
from pgvector.django import VectorField

from vendostore.core.db.columns import (
    Clock,
    Rows,
    Sharded,
    name_field,
    only_given,
    parent_field,
    unique_in_shard,
)
from vendostore.core.db.revisions import Revised
from vendostore.core.models import Session


class Toolset(Revised):
    """A catalogue's name and revision, and the lock that its writers take. Its tools are entries."""

    subject = name_field()
    name = name_field()
    created_at = models.DateTimeField(db_default=Clock())

    objects = Rows["Toolset"].as_manager()

    class Meta:
        db_table = "vendostore_toolsets"
        default_permissions = ["view", "delete"]
        constraints = [unique_in_shard("vendostore_toolsets_name", "subject", "name")]

    def __str__(self) -> str:
        return self.name


class Corpus(Sharded):
    """What one search looks through: the entries of a session, or the tools of a toolset."""

    session = parent_field(Session, null=True)
    toolset = parent_field(Toolset, null=True)
    # Of every vector in it.
    model = models.TextField(db_default="")
    width = models.IntegerField(db_default=0)
    # A mirror with the same epoch can catch up from its version; any other must start again.
    epoch = models.UUIDField(db_default=RandomUUID())
    version = models.BigIntegerField(db_default=0)
    last_removal = models.BigIntegerField(db_default=0)
    size = models.BigIntegerField(db_default=0, help_text="Roughly the bytes that it takes in a mirror.")

    objects = Rows["Corpus"].as_manager()

    class Meta:
        db_table = "vendostore_corpora"
        default_permissions = ["view"]
        verbose_name_plural = "corpora"
        constraints = [
            unique_in_shard("vendostore_corpora_session", "session"),
            unique_in_shard("vendostore_corpora_toolset", "toolset"),
        ]

    def __str__(self) -> str:
        return str(self.session or self.toolset)


class Entry(Revised):
    """`content`, `metadata` and `payload` are JSON text. A tool's content is its searched text, and its
    metadata its definition.

    In the database its primary key is the corpus, `position` and the shard.
    """

    corpus = parent_field(Corpus)
    public_id = name_field()
    # The corpus's version at this entry's first write, and at its last.
    position = models.BigIntegerField()
    version = models.BigIntegerField()
    content = models.TextField()
    metadata = models.TextField()
    # An identity key can be longer than an index row.
    identity_digest = models.CharField(max_length=64, null=True, db_collation="C")
    indexed = models.BooleanField()
    created_at = models.DateTimeField(db_default=Clock())
    updated_at = models.DateTimeField(db_default=Clock())
    payload = models.TextField(null=True)
    ttl_seconds = models.FloatField(null=True)
    expires_at = models.DateTimeField(null=True)

    objects = Rows["Entry"].as_manager()

    class Meta:
        db_table = "vendostore_entries"
        default_permissions = ["view", "delete"]
        verbose_name_plural = "entries"
        constraints = [unique_in_shard("vendostore_entries_id", "corpus", "public_id", given="public_id")]
        indexes = [
            models.Index(fields=["id"], name="vendostore_entries_row"),
            # Serves a mirror that is catching up, and a scan of the latest entries.
            models.Index(
                fields=["corpus", "version"],
                condition=only_given("version"),
                name="vendostore_entries_version",
            ),
            # Serves whoever must skip or remove expired entries.
            models.Index(
                fields=["corpus", "expires_at"],
                condition=only_given("expires_at"),
                name="vendostore_entries_expiry",
            ),
            # Serves the artifact look-ups.
            models.Index(
                fields=["corpus", "identity_digest", "version"],
                condition=models.Q(identity_digest__isnull=False),
                name="vendostore_entries_identity",
            ),
        ]

    def __str__(self) -> str:
        return self.public_id


class Passage(Sharded):
    """The characters `start` to `stop` of an entry's content, as search sees them.

    In the database its primary key is the corpus, the entry, `position` and the shard. A removed corpus takes
    its passages with it, but a removed entry does not.
    """

    corpus = parent_field(Corpus)
    entry = parent_field(Entry)
    position = models.IntegerField()
    start = models.IntegerField()
    stop = models.IntegerField()
    size = models.IntegerField()
    term_count = models.IntegerField()
    embedding = VectorField(null=True)
    terms = models.TextField()

    objects = Rows["Passage"].as_manager()

    class Meta:
        db_table = "vendostore_passages"
        default_permissions = ["view"]
        indexes = [models.Index(fields=["id"], name="vendostore_passages_row")]

    def __str__(self) -> str:
        return f"{self.position} of entry {self.entry_id}"
