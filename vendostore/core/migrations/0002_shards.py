"""Gives sessions their shard and keys their approvers, and adds tombstones, request receipts and markers."""

from django.db import migrations, models

import vendostore.core.db.columns
from vendostore.core.db.columns import unique_in_shard
from vendostore.core.db.rebuilding import Rebuild, Table
from vendostore.core.db.shards import shard_sql

TABLES = [
    Table("Session", "vendostore_session", {"shard": shard_sql("old.subject")}),
    Table("Tombstone", key="key, shard"),
    Table("Request", key="key, shard"),
    Table("Marker", key=None),
]

FIRST = [
    "DROP FUNCTION IF EXISTS vendostore_lock_session CASCADE",
    "ALTER TABLE vendostore_api_key ADD COLUMN may_ask text NOT NULL DEFAULT ''",
    # The other apps' migrations tie their new tables to the new sessions.
    "ALTER TABLE IF EXISTS vendostore_corpus DROP CONSTRAINT vendostore_corpus_session_id_fk",
    "ALTER TABLE IF EXISTS vendostore_question DROP CONSTRAINT vendostore_question_session_id_fk",
]

CHANGES = [
    migrations.AddField(
        model_name="apikey",
        name="may_ask",
        field=models.TextField(db_default="", help_text="The approvers that it may name, one a line."),
    ),
    migrations.CreateModel(
        name="Marker",
        fields=[
            ("name", models.TextField(db_collation="C", primary_key=True, serialize=False)),
            ("value", models.TextField()),
            ("changed_at", models.DateTimeField(db_default=vendostore.core.db.columns.Clock())),
        ],
        options={
            "db_table": "vendostore_markers",
            "default_permissions": ["view"],
        },
    ),
    migrations.CreateModel(
        name="Request",
        fields=[
            ("shard", models.BigIntegerField(help_text="A digest of the subject.")),
            (
                "key",
                models.UUIDField(
                    help_text="A digest of the request and its id.", primary_key=True, serialize=False
                ),
            ),
            ("seed", models.TextField(help_text="What its new ids were minted from.", null=True)),
            (
                "result",
                models.TextField(help_text="The positions and revisions that it was told.", null=True),
            ),
            ("expires_at", models.DateTimeField()),
        ],
        options={
            "verbose_name": "request receipt",
            "db_table": "vendostore_requests",
            "default_permissions": ["view"],
        },
    ),
    migrations.CreateModel(
        name="Tombstone",
        fields=[
            ("shard", models.BigIntegerField(help_text="A digest of the subject.")),
            (
                "key",
                models.UUIDField(
                    help_text="A digest of the subject, the kind and the id.",
                    primary_key=True,
                    serialize=False,
                ),
            ),
            ("revision", models.BigIntegerField()),
            ("top_revision", models.BigIntegerField()),
            ("next_seq", models.BigIntegerField()),
            ("ttl_seconds", models.FloatField(help_text="Only if it expired.", null=True)),
            ("expires_at", models.DateTimeField()),
        ],
        options={
            "db_table": "vendostore_tombstones",
            "default_permissions": ["view"],
        },
    ),
    migrations.RemoveConstraint(
        model_name="session",
        name="vendostore_session_id",
    ),
    migrations.RenameIndex(
        model_name="session",
        new_name="vendostore_sessions_expiry",
        old_name="vendostore_session_expiry",
    ),
    migrations.AddField(
        model_name="session",
        name="revision_floor",
        field=models.BigIntegerField(db_default=0),
    ),
    migrations.AddField(
        model_name="session",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AddField(
        model_name="session",
        name="top_revision",
        field=models.BigIntegerField(db_default=0),
    ),
    migrations.AddConstraint(
        model_name="session",
        constraint=unique_in_shard("vendostore_sessions_id", "subject", "public_id"),
    ),
    migrations.AlterModelTable(
        name="session",
        table="vendostore_sessions",
    ),
    migrations.AddIndex(
        model_name="request",
        index=models.Index(fields=["expires_at"], name="vendostore_requests_expiry"),
    ),
    migrations.AddIndex(
        model_name="tombstone",
        index=models.Index(fields=["expires_at"], name="vendostore_tombstones_expiry"),
    ),
    migrations.AddIndex(
        model_name="tombstone",
        index=models.Index(
            condition=models.Q(("ttl_seconds__isnull", False)),
            fields=["shard"],
            name="vendostore_tombstones_ttl",
        ),
    ),
]


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("vendostore", "0001_initial"),
    ]

    operations = [Rebuild(CHANGES, TABLES, FIRST)]
