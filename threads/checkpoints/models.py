from django.db import models

from vendostore.core.db.columns import Clock, Rows, Sharded, name_field, only_given


class InThread(Sharded):
    thread = models.ForeignKey(
        "vendostore_threads.Thread", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    data = models.BinaryField()
    # Blobs' keys, joined by spaces.
    needs = models.TextField()

    class Meta:
        abstract = True


class Checkpoint(InThread):
    """In the database its primary key is the thread, `namespace`, `public_id` and the shard."""

    namespace = models.TextField(db_collation="C")
    public_id = name_field()
    parent_id = name_field(null=True)
    run_id = name_field(null=True)
    # The names of those that have a value, one on each line.
    channels = models.TextField()
    builds_on_parent = models.BooleanField()
    # It was deleted, and stays only because a later one builds on it.
    is_hidden = models.BooleanField(db_default=False)
    # Of the latest: the thread's messages stand at it.
    is_shown = models.BooleanField(db_default=False)
    created_at = models.DateTimeField(db_default=Clock())

    objects = Rows["Checkpoint"].as_manager()

    class Meta:
        db_table = "vendostore_checkpoints"
        default_permissions = ["view"]
        indexes = [
            # Serves the admin.
            models.Index(fields=["id"], name="vendostore_checkpoints_row"),
            # Serves `delete_runs`.
            models.Index(
                fields=["run_id", "shard"], condition=only_given("run_id"), name="vendostore_checkpoints_run"
            ),
        ]

    def __str__(self) -> str:
        return self.public_id


class TaskWrite(InThread):
    """It may arrive before its checkpoint does, so it belongs to the thread.

    Its primary key is the thread, `namespace`, `checkpoint_id`, `task_id`, `index` and the shard.
    """

    namespace = models.TextField(db_collation="C")
    checkpoint_id = name_field()
    task_id = name_field()
    task_path = models.TextField(db_collation="C")
    index = models.IntegerField()
    channel = name_field()

    objects = Rows["TaskWrite"].as_manager()

    class Meta:
        db_table = "vendostore_task_writes"
        default_permissions = ["view"]
        # Serves the admin.
        indexes = [models.Index(fields=["id"], name="vendostore_task_writes_row")]

    def __str__(self) -> str:
        return self.channel


class Blob(InThread):
    """It never changes. In the database its primary key is the thread, `key` and the shard."""

    key = name_field()

    objects = Rows["Blob"].as_manager()

    class Meta:
        db_table = "vendostore_blobs"
        default_permissions = ["view"]
        verbose_name = "checkpoint blob"
        # Serves the admin.
        indexes = [models.Index(fields=["id"], name="vendostore_blobs_row")]

    def __str__(self) -> str:
        return self.key
