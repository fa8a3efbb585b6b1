from django.db import models

from threads.checkpoints import models as checkpoint_models  # noqa: F401
from threads.streams import models as stream_models  # noqa: F401  # Django finds models by this module.
from vendostore.core.db.columns import Clock, Rows, Sharded, name_field, parent_field, unique_in_shard
from vendostore.core.db.revisions import Revised, RevisedParent


class Thread(RevisedParent):
    """The ownership record of a transcript, and the lock that its writers take.

    Each write through the store calls `vendostore_touch_thread`, which sets `updated_at` and `expires_at`.
    No two writes leave the same `updated_at`, so followers use it as the thread's version.
    """

    public_id = name_field()
    subject = name_field()
    title = models.TextField(db_default="")
    metadata = models.TextField(db_default="{}")
    state = models.TextField(db_default="null")
    # Past every position ever used, so that a reader following `after_seq` misses nothing.
    next_seq = models.BigIntegerField(db_default=0)
    message_count = models.BigIntegerField(db_default=0)
    # NULL until a listing works it out, and again after a write that may have changed it.
    preview = models.TextField(null=True)
    # Followers keep this ahead of the clock. Writers do work for them only then.
    followed_until = models.DateTimeField(null=True)
    # `Change` holds every edit and removal after this. A follower from before it must start again.
    changes_since = models.DateTimeField(null=True)
    ttl_seconds = models.FloatField(null=True)
    created_at = models.DateTimeField(db_default=Clock())
    updated_at = models.DateTimeField(db_default=Clock())
    expires_at = models.DateTimeField(null=True)

    objects = Rows["Thread"].as_manager()

    class Meta:
        db_table = "vendostore_threads"
        default_permissions = ["view", "delete"]
        constraints = [unique_in_shard("vendostore_threads_id", "public_id")]
        indexes = [
            models.Index(fields=["subject", "updated_at", "id"], name="vendostore_threads_recent"),
            # Serves the purge.
            models.Index(
                fields=["expires_at"],
                condition=models.Q(expires_at__isnull=False),
                name="vendostore_threads_expiry",
            ),
        ]

    def __str__(self) -> str:
        return self.title or self.public_id


class ThreadOwner(models.Model):
    """Keeps thread ids global, which no index can across shards. Only creation and deletion touch it."""

    public_id = name_field(primary_key=True)
    shard = models.BigIntegerField()

    objects = Rows["ThreadOwner"].as_manager()

    class Meta:
        db_table = "vendostore_thread_owners"
        default_permissions = ["view"]

    def __str__(self) -> str:
        return self.public_id


class Message(Revised):
    """In the database its primary key is the thread, `seq` and the shard."""

    thread = parent_field(Thread)
    public_id = name_field()
    seq = models.BigIntegerField()
    body = models.TextField()
    created_at = models.DateTimeField(db_default=Clock())

    objects = Rows["Message"].as_manager()

    class Meta:
        db_table = "vendostore_messages"
        default_permissions = ["view", "delete"]
        constraints = [unique_in_shard("vendostore_messages_id", "thread", "public_id", given="public_id")]
        # Serves the admin.
        indexes = [models.Index(fields=["id"], name="vendostore_messages_row")]

    def __str__(self) -> str:
        return self.public_id


class Receipt(Sharded):
    """What an `append` with the caller's idempotency key wrote. It outlives the messages."""

    thread = parent_field(Thread)
    key = name_field()
    digest = models.CharField(max_length=32)
    batch_id = models.CharField(max_length=32)
    first_seq = models.BigIntegerField()

    objects = Rows["Receipt"].as_manager()

    class Meta:
        db_table = "vendostore_receipts"
        default_permissions = ["view"]
        verbose_name = "append receipt"
        constraints = [unique_in_shard("vendostore_receipts_key", "thread", "key")]

    def __str__(self) -> str:
        return self.key


class Change(Sharded):
    """A message of a followed thread that was edited or removed. A thread keeps only its latest."""

    thread = parent_field(Thread, related_name="+")
    public_id = name_field()
    # The thread's `updated_at` after that write.
    changed_at = models.DateTimeField()

    objects = Rows["Change"].as_manager()

    class Meta:
        db_table = "vendostore_changes"
        default_permissions = ["view"]
        verbose_name = "change record"
        constraints = [unique_in_shard("vendostore_changes_message", "thread", "public_id")]

    def __str__(self) -> str:
        return self.public_id


class Run(Sharded):
    """A thread's paused run. Its writers hold the thread's lock."""

    thread = parent_field(Thread, related_name="+")
    subject = name_field()
    thread_name = name_field()
    kind = name_field()
    state = models.TextField()
    # Questions' ids, joined by "/", which no id holds.
    waits_for = models.TextField()
    paused_at = models.DateTimeField()
    lease = models.CharField(max_length=32, null=True)
    # The end of the lease or, with none, of the pause after a failure.
    due_at = models.DateTimeField(null=True)
    failures = models.IntegerField(db_default=0)

    objects = Rows["Run"].as_manager()

    class Meta:
        db_table = "vendostore_runs"
        default_permissions = ["view"]
        verbose_name = "paused run"
        constraints = [unique_in_shard("vendostore_runs_thread", "thread")]
        indexes = [
            models.Index(fields=["subject", "paused_at", "id"], name="vendostore_runs_subject"),
            models.Index(fields=["paused_at", "id"], name="vendostore_runs_age"),
        ]

    def __str__(self) -> str:
        return self.thread_name


class Activity(Sharded):
    """A thread's place in the listing before a write moved it, so that later pages can keep the old order."""

    subject = name_field()
    thread_key = models.BigIntegerField()
    previous_at = models.DateTimeField()
    happened_at = models.DateTimeField()
    # A transaction's number means nothing on another server, or in a restored copy.
    server_started_at = models.DateTimeField()
    transaction_id = models.BigIntegerField()

    objects = Rows["Activity"].as_manager()

    class Meta:
        db_table = "vendostore_activities"
        default_permissions = ["view"]
        verbose_name = "activity record"
        indexes = [
            models.Index(
                fields=["shard", "server_started_at", "transaction_id"], name="vendostore_activities_since"
            ),
            # Serves the purge.
            models.Index(fields=["happened_at"], name="vendostore_activities_age"),
        ]

    def __str__(self) -> str:
        return f"{self.thread_key} at {self.happened_at}"
