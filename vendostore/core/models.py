import uuid

from django.contrib.postgres.functions import RandomUUID
from django.db import models

from vendostore.core.db.columns import Clock, Rows, Sharded, name_field, unique_in_shard
from vendostore.core.db.revisions import RevisedParent


class ApiKey(models.Model):
    """A credential. Only its digest is kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = name_field()
    digest = models.CharField(max_length=64, unique=True, db_collation="C")
    subject = name_field(null=True, help_text="Empty for a service key, which names one on each request.")
    scopes = models.CharField(max_length=64)
    may_ask = models.TextField(db_default="", help_text="The approvers that it may name, one a line.")
    created_at = models.DateTimeField(db_default=Clock())
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = Rows["ApiKey"].as_manager()

    class Meta:
        db_table = "vendostore_api_key"
        default_permissions = ["view"]
        permissions = [
            ("add_apikey", "Can make API keys, and so read, write and answer for any subject"),
            ("revoke_apikey", "Can revoke API keys"),
        ]
        verbose_name = "API key"
        constraints = [
            # A revoked key's name can be used again.
            models.UniqueConstraint(
                fields=["name"], condition=models.Q(revoked_at=None), name="vendostore_api_key_name"
            )
        ]

    def __str__(self) -> str:
        return self.name


class Session(RevisedParent):
    """The row that a blackboard and its questions hang from, and that their writers lock first."""

    subject = name_field()
    public_id = name_field()
    # Random, because a counter would repeat after a rollback or a delete.
    fingerprint = models.UUIDField(db_default=RandomUUID())
    ttl_seconds = models.FloatField(null=True)
    created_at = models.DateTimeField(db_default=Clock())
    expires_at = models.DateTimeField(null=True)

    objects = Rows["Session"].as_manager()

    class Meta:
        db_table = "vendostore_sessions"
        default_permissions = ["view", "delete"]
        constraints = [unique_in_shard("vendostore_sessions_id", "subject", "public_id")]
        indexes = [
            # Serves the purge.
            models.Index(
                fields=["expires_at"],
                condition=models.Q(expires_at__isnull=False),
                name="vendostore_sessions_expiry",
            )
        ]

    def __str__(self) -> str:
        return self.public_id


class Tombstone(Sharded):
    """What a removed thread, session or toolset last was, so that its id's next use goes on from there."""

    key = models.UUIDField(primary_key=True, help_text="A digest of the subject, the kind and the id.")
    revision = models.BigIntegerField()
    top_revision = models.BigIntegerField()
    next_seq = models.BigIntegerField()
    ttl_seconds = models.FloatField(null=True, help_text="Only if it expired.")
    expires_at = models.DateTimeField()

    objects = Rows["Tombstone"].as_manager()

    class Meta:
        db_table = "vendostore_tombstones"
        default_permissions = ["view"]
        indexes = [
            # Serves the purge.
            models.Index(fields=["expires_at"], name="vendostore_tombstones_expiry"),
            # Serves erasing.
            models.Index(
                fields=["shard"],
                condition=models.Q(ttl_seconds__isnull=False),
                name="vendostore_tombstones_ttl",
            ),
        ]

    def __str__(self) -> str:
        return self.key.hex


class Request(Sharded):
    """A write that its sender may send again. It outlives what it wrote, so a retry brings nothing back."""

    key = models.UUIDField(primary_key=True, help_text="A digest of the request and its id.")
    seed = models.TextField(null=True, help_text="What its new ids were minted from.")
    result = models.TextField(null=True, help_text="The positions and revisions that it was told.")
    expires_at = models.DateTimeField()

    objects = Rows["Request"].as_manager()

    class Meta:
        db_table = "vendostore_requests"
        default_permissions = ["view"]
        verbose_name = "request receipt"
        # Serves the purge.
        indexes = [models.Index(fields=["expires_at"], name="vendostore_requests_expiry")]

    def __str__(self) -> str:
        return self.key.hex


class Marker(models.Model):
    """What the store notes about itself: its functions, its last purge, and the database that it is in."""

    name = models.TextField(primary_key=True, db_collation="C")
    value = models.TextField()
    changed_at = models.DateTimeField(db_default=Clock())

    objects = Rows["Marker"].as_manager()

    class Meta:
        db_table = "vendostore_markers"
        default_permissions = ["view"]

    def __str__(self) -> str:
        return self.name
