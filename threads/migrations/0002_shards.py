"""Gives threads their shard, replaces the trigger, and adds paused runs, streams and checkpoints."""

from typing import Any

from django.db import migrations, models

from vendostore.core.db.columns import Clock, name_field, only_given, unique_in_shard
from vendostore.core.db.rebuilding import Rebuild, Table
from vendostore.core.db.shards import shard_sql

_IN_THREAD: dict[str, Any] = {
    "computed": {"shard": "parent.shard"},
    "tail": "JOIN vendostore_threads parent ON parent.id = old.thread_id",
    "parents": {"thread_id": "vendostore_threads"},
}

TABLES = [
    Table("Thread", "vendostore_thread", {"shard": shard_sql("old.subject")}),
    Table(
        "ThreadOwner",
        "vendostore_thread",
        {"shard": shard_sql("old.subject")},
        order="public_id",
        key=None,
    ),
    Table("Message", "vendostore_message", key="thread_id, seq, shard", **_IN_THREAD),
    Table("Receipt", "vendostore_receipt", **_IN_THREAD),
    Table("Activity"),
    Table("Change", parents={"thread_id": "vendostore_threads"}),
    Table("Run", parents={"thread_id": "vendostore_threads"}),
    Table("Stream"),
    Table("StreamChunk", key="stream_id, reaches, shard", parents={"stream_id": "vendostore_streams"}),
    Table("StreamProducer", parents={"stream_id": "vendostore_streams"}),
    Table("Blob", key="thread_id, key, shard", parents=_IN_THREAD["parents"]),
    Table("Checkpoint", key="thread_id, namespace, public_id, shard", parents=_IN_THREAD["parents"]),
    Table(
        "TaskWrite",
        key="thread_id, namespace, checkpoint_id, task_id, index, shard",
        parents=_IN_THREAD["parents"],
    ),
]

FIRST = [
    "DROP FUNCTION IF EXISTS "
    "vendostore_note_activity, vendostore_lock_thread, vendostore_write_turn, "
    "vendostore_remove_messages, vendostore_read_messages CASCADE",
    # It served only the old release's cursors.
    "DROP TABLE vendostore_thread_activity",
    # Django adds this for LIKE, which nothing here uses.
    "DROP INDEX vendostore_thread_owners_public_id_5146f1db_like",
]

LAST = [
    """UPDATE vendostore_threads thread SET top_revision = highest.revision, message_count = highest.count
    FROM (
        SELECT thread_id, max(revision) AS revision, count(*) FROM vendostore_messages GROUP BY thread_id
    ) highest WHERE thread.id = highest.thread_id""",
    # What revisions removed messages had is lost. Most had 1, or no more than those that are left.
    """UPDATE vendostore_threads thread
    SET top_revision = greatest(top_revision, 1), revision_floor = greatest(top_revision, 1)
    WHERE next_seq > message_count""",
]

CHANGES = [
    migrations.CreateModel(
        name="ThreadOwner",
        fields=[
            (
                "public_id",
                models.CharField(db_collation="C", max_length=255, primary_key=True, serialize=False),
            ),
            ("shard", models.BigIntegerField()),
        ],
        options={
            "db_table": "vendostore_thread_owners",
            "default_permissions": ["view"],
        },
    ),
    migrations.RemoveConstraint(
        model_name="message",
        name="vendostore_message_seq",
    ),
    migrations.RemoveConstraint(
        model_name="message",
        name="vendostore_message_id",
    ),
    migrations.RemoveConstraint(
        model_name="receipt",
        name="vendostore_receipt_key",
    ),
    migrations.RemoveConstraint(
        model_name="thread",
        name="vendostore_thread_id",
    ),
    migrations.RemoveIndex(
        model_name="activity",
        name="vendostore_activity_since",
    ),
    migrations.RenameIndex(
        model_name="activity",
        new_name="vendostore_activities_age",
        old_name="vendostore_activity_age",
    ),
    migrations.RenameIndex(
        model_name="thread",
        new_name="vendostore_threads_recent",
        old_name="vendostore_thread_recent",
    ),
    migrations.RenameIndex(
        model_name="thread",
        new_name="vendostore_threads_expiry",
        old_name="vendostore_thread_expiry",
    ),
    migrations.AddField(
        model_name="activity",
        name="server_started_at",
        field=models.DateTimeField(),
    ),
    migrations.AddField(
        model_name="activity",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AddField(
        model_name="message",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AddField(
        model_name="receipt",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AddField(
        model_name="thread",
        name="revision_floor",
        field=models.BigIntegerField(db_default=0),
    ),
    migrations.AddField(
        model_name="thread",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AddField(
        model_name="thread",
        name="top_revision",
        field=models.BigIntegerField(db_default=0),
    ),
    migrations.AddIndex(
        model_name="activity",
        index=models.Index(
            fields=["shard", "server_started_at", "transaction_id"], name="vendostore_activities_since"
        ),
    ),
    migrations.AddIndex(
        model_name="message", index=models.Index(fields=["id"], name="vendostore_messages_row")
    ),
    migrations.AddConstraint(
        model_name="message",
        constraint=unique_in_shard("vendostore_messages_id", "thread", "public_id", given="public_id"),
    ),
    migrations.AddConstraint(
        model_name="receipt",
        constraint=unique_in_shard("vendostore_receipts_key", "thread", "key"),
    ),
    migrations.AddConstraint(
        model_name="thread",
        constraint=unique_in_shard("vendostore_threads_id", "public_id"),
    ),
    migrations.AlterModelTable(
        name="activity",
        table="vendostore_activities",
    ),
    migrations.AlterModelTable(
        name="message",
        table="vendostore_messages",
    ),
    migrations.AlterModelTable(
        name="receipt",
        table="vendostore_receipts",
    ),
    migrations.AlterModelTable(
        name="thread",
        table="vendostore_threads",
    ),
    migrations.CreateModel(
        name="Run",
        fields=[
            (
                "id",
                models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
            ),
            ("shard", models.BigIntegerField(help_text="A digest of the subject.")),
            ("subject", models.CharField(db_collation="C", max_length=255)),
            ("thread_name", models.CharField(db_collation="C", max_length=255)),
            ("kind", models.CharField(db_collation="C", max_length=255)),
            ("state", models.TextField()),
            ("waits_for", models.TextField()),
            ("paused_at", models.DateTimeField()),
            ("lease", models.CharField(max_length=32, null=True)),
            ("due_at", models.DateTimeField(null=True)),
            ("failures", models.IntegerField(db_default=0)),
            (
                "thread",
                models.ForeignKey(
                    db_constraint=False,
                    db_index=False,
                    on_delete=models.DO_NOTHING,
                    related_name="+",
                    to="vendostore_threads.thread",
                ),
            ),
        ],
        options={
            "verbose_name": "paused run",
            "db_table": "vendostore_runs",
            "default_permissions": ["view"],
            "indexes": [
                models.Index(fields=["subject", "paused_at", "id"], name="vendostore_runs_subject"),
                models.Index(fields=["paused_at", "id"], name="vendostore_runs_age"),
            ],
            "constraints": [
                models.UniqueConstraint(
                    condition=models.Q(("thread__isnull", False)),
                    fields=("thread", "shard"),
                    name="vendostore_runs_thread",
                )
            ],
        },
    ),
]

_ID = models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")
_SHARD = models.BigIntegerField(help_text="A digest of the subject.")
_IN_STREAM = models.ForeignKey(
    "vendostore_threads.stream", models.DO_NOTHING, db_constraint=False, db_index=False
)

STREAMS = [
    migrations.CreateModel(
        name="Stream",
        fields=[
            ("id", _ID.clone()),
            ("shard", _SHARD.clone()),
            ("subject", name_field()),
            ("name", name_field()),
            ("content_type", name_field()),
            ("generation", models.BigIntegerField()),
            ("size", models.BigIntegerField(db_default=0)),
            ("closed", models.BooleanField(db_default=False)),
            ("closed_by", name_field(null=True)),
            ("last_seq", name_field(null=True)),
            ("producer_count", models.BigIntegerField(db_default=0)),
            ("followed_by", models.BigIntegerField(null=True)),
            ("followed_until", models.DateTimeField(null=True)),
            ("ttl_seconds", models.BigIntegerField(null=True)),
            ("created_at", models.DateTimeField(db_default=Clock())),
            ("expires_at", models.DateTimeField(null=True)),
        ],
        options={
            "db_table": "vendostore_streams",
            "default_permissions": ["view", "delete"],
            "constraints": [unique_in_shard("vendostore_streams_name", "subject", "name")],
            "indexes": [
                models.Index(
                    fields=["expires_at"],
                    condition=models.Q(expires_at__isnull=False),
                    name="vendostore_streams_expiry",
                )
            ],
        },
    ),
    migrations.CreateModel(
        name="StreamChunk",
        fields=[
            ("id", _ID.clone()),
            ("shard", _SHARD.clone()),
            ("stream", _IN_STREAM.clone()),
            ("reaches", models.BigIntegerField()),
            ("data", models.BinaryField()),
        ],
        options={
            "db_table": "vendostore_stream_chunks",
            "default_permissions": ["view"],
            "indexes": [models.Index(fields=["id"], name="vendostore_stream_chunks_row")],
        },
    ),
    migrations.CreateModel(
        name="StreamProducer",
        fields=[
            ("id", _ID.clone()),
            ("shard", _SHARD.clone()),
            ("stream", _IN_STREAM.clone()),
            ("name", name_field()),
            ("epoch", models.BigIntegerField()),
            ("seq", models.BigIntegerField()),
        ],
        options={
            "db_table": "vendostore_stream_producers",
            "default_permissions": ["view"],
            "constraints": [unique_in_shard("vendostore_stream_producers_name", "stream", "name")],
        },
    ),
    migrations.AddField(
        model_name="thread",
        name="changes_since",
        field=models.DateTimeField(null=True),
    ),
    migrations.AddField(
        model_name="thread",
        name="followed_until",
        field=models.DateTimeField(null=True),
    ),
    migrations.AddField(
        model_name="thread",
        name="message_count",
        field=models.BigIntegerField(db_default=0),
    ),
    migrations.AddField(
        model_name="thread",
        name="preview",
        field=models.TextField(null=True),
    ),
    migrations.CreateModel(
        name="Change",
        fields=[
            (
                "id",
                models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
            ),
            ("shard", models.BigIntegerField(help_text="A digest of the subject.")),
            ("public_id", models.CharField(db_collation="C", max_length=255)),
            ("changed_at", models.DateTimeField()),
            (
                "thread",
                models.ForeignKey(
                    db_constraint=False,
                    db_index=False,
                    on_delete=models.DO_NOTHING,
                    related_name="+",
                    to="vendostore_threads.thread",
                ),
            ),
        ],
        options={
            "verbose_name": "change record",
            "db_table": "vendostore_changes",
            "default_permissions": ["view"],
            "constraints": [
                models.UniqueConstraint(
                    condition=models.Q(("thread__isnull", False)),
                    fields=("thread", "public_id", "shard"),
                    name="vendostore_changes_message",
                )
            ],
        },
    ),
]


def _in_thread(name: str, table: str, fields: list[Any], *indexes: models.Index, **options: str) -> Any:
    thread = models.ForeignKey(
        "vendostore_threads.thread", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    shared: list[Any] = [("id", _ID.clone()), ("shard", _SHARD.clone()), ("thread", thread)]
    return migrations.CreateModel(
        name=name,
        fields=[*shared, *fields, ("needs", models.TextField()), ("data", models.BinaryField())],
        options={
            "db_table": table,
            "default_permissions": ["view"],
            "indexes": [models.Index(fields=["id"], name=f"{table}_row"), *indexes],
            **options,
        },
    )


CHECKPOINTS = [
    _in_thread("Blob", "vendostore_blobs", [("key", name_field())], verbose_name="checkpoint blob"),
    _in_thread(
        "Checkpoint",
        "vendostore_checkpoints",
        [
            ("created_at", models.DateTimeField(db_default=Clock())),
            ("namespace", models.TextField(db_collation="C")),
            ("public_id", name_field()),
            ("parent_id", name_field(null=True)),
            ("run_id", name_field(null=True)),
            ("channels", models.TextField()),
            ("builds_on_parent", models.BooleanField()),
            ("is_hidden", models.BooleanField(db_default=False)),
            ("is_shown", models.BooleanField(db_default=False)),
        ],
        models.Index(
            fields=["run_id", "shard"], condition=only_given("run_id"), name="vendostore_checkpoints_run"
        ),
    ),
    _in_thread(
        "TaskWrite",
        "vendostore_task_writes",
        [
            ("index", models.IntegerField()),
            ("namespace", models.TextField(db_collation="C")),
            ("checkpoint_id", name_field()),
            ("task_id", name_field()),
            ("task_path", models.TextField(db_collation="C")),
            ("channel", name_field()),
        ],
    ),
]


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("vendostore", "0002_shards"),
        ("vendostore_threads", "0001_initial"),
    ]

    operations = [Rebuild([*CHANGES, *STREAMS, *CHECKPOINTS], TABLES, FIRST, LAST)]
