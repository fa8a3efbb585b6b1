import uuid

from django.contrib.postgres.functions import RandomUUID
from django.db import models

from vendostore.core.columns import Clock, Rows, name_field
from vendostore.core.revisions import Revised


class ApiKey(models.Model):
    """A credential. Only its digest is kept."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = name_field()
    digest = models.CharField(max_length=64, unique=True, db_collation="C")
    subject = name_field(null=True, help_text="Empty for a service key, which names one on each request.")
    scopes = models.CharField(max_length=64)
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


class Session(Revised):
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
        db_table = "vendostore_session"
        default_permissions = ["view", "delete"]
        constraints = [models.UniqueConstraint(fields=["subject", "public_id"], name="vendostore_session_id")]
        indexes = [
            # Serves the purge.
            models.Index(
                fields=["expires_at"],
                condition=models.Q(expires_at__isnull=False),
                name="vendostore_session_expiry",
            )
        ]

    def __str__(self) -> str:
        return self.public_id
