from django.db import models

from vendostore.core.columns import Clock, Rows, name_field
from vendostore.core.revisions import Revised


class Thread(Revised):
    """The ownership record of a transcript, and the lock that its writers take.

    Any update counts as activity: a trigger sets `updated_at` and slides `expires_at`.
    """

    public_id = name_field()
    subject = name_field()
    title = models.TextField(db_default="")
    metadata = models.TextField(db_default="{}")
    state = models.TextField(db_default="null")
    # Past every position ever used, so that a reader following `after_seq` misses nothing.
    next_seq = models.BigIntegerField(db_default=0)
    ttl_seconds = models.FloatField(null=True)
    created_at = models.DateTimeField(db_default=Clock())
    updated_at = models.DateTimeField(db_default=Clock())
    expires_at = models.DateTimeField(null=True)

    objects = Rows["Thread"].as_manager()

    class Meta:
        db_table = "vendostore_thread"
        default_permissions = ["view", "delete"]
        constraints = [models.UniqueConstraint(fields=["public_id"], name="vendostore_thread_id")]
        indexes = [
            models.Index(fields=["subject", "updated_at", "id"], name="vendostore_thread_recent"),
            # Serves the purge.
            models.Index(
                fields=["expires_at"],
                condition=models.Q(expires_at__isnull=False),
                name="vendostore_thread_expiry",
            ),
        ]

    def __str__(self) -> str:
        return self.title or self.public_id


class Message(Revised):
    thread = models.ForeignKey(Thread, models.DO_NOTHING, db_constraint=False, db_index=False)
    public_id = name_field()
    seq = models.BigIntegerField()
    body = models.TextField()
    created_at = models.DateTimeField(db_default=Clock())

    objects = Rows["Message"].as_manager()

    class Meta:
        db_table = "vendostore_message"
        default_permissions = ["view", "delete"]
        constraints = [
            models.UniqueConstraint(fields=["thread", "seq"], name="vendostore_message_seq"),
            models.UniqueConstraint(fields=["thread", "public_id"], name="vendostore_message_id"),
        ]

    def __str__(self) -> str:
        return self.public_id


class Receipt(models.Model):
    """What an `append` with an idempotency key wrote. It outlives the messages, so a retry adds nothing."""

    thread = models.ForeignKey(Thread, models.DO_NOTHING, db_constraint=False, db_index=False)
    key = name_field()
    digest = models.CharField(max_length=32)
    batch_id = models.CharField(max_length=32)
    first_seq = models.BigIntegerField()

    objects = Rows["Receipt"].as_manager()

    class Meta:
        db_table = "vendostore_receipt"
        default_permissions = ["view"]
        verbose_name = "append receipt"
        constraints = [models.UniqueConstraint(fields=["thread", "key"], name="vendostore_receipt_key")]

    def __str__(self) -> str:
        return self.key


class Activity(models.Model):
    """A thread's place in the listing before a write moved it, so that later pages can keep the old order."""

    subject = name_field()
    thread_key = models.BigIntegerField()
    previous_at = models.DateTimeField()
    happened_at = models.DateTimeField()
    transaction_id = models.BigIntegerField()

    objects = Rows["Activity"].as_manager()

    class Meta:
        db_table = "vendostore_thread_activity"
        default_permissions = ["view"]
        verbose_name = "activity record"
        indexes = [
            models.Index(fields=["subject", "transaction_id"], name="vendostore_activity_since"),
            # Serves the purge.
            models.Index(fields=["happened_at"], name="vendostore_activity_age"),
        ]

    def __str__(self) -> str:
        return f"{self.thread_key} at {self.happened_at}"
