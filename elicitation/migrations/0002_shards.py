"""Gives questions and their used ids a shard, replaces the trigger, and adds approvers and the outbox."""

import django.db.models.deletion
import django.db.models.functions.comparison
from django.db import migrations, models

import vendostore.core.db.columns
from vendostore.core.db.columns import unique_in_shard
from vendostore.core.db.rebuilding import Rebuild, Table

TABLES = [
    Table(
        "Question",
        "vendostore_question",
        {"shard": "parent.shard", "exclusive": "NOT old.is_call"},
        tail="JOIN vendostore_sessions parent ON parent.id = old.session_id",
        parents={"session_id": "vendostore_sessions"},
    ),
    Table(
        "UsedQuestionId",
        "vendostore_used_question_id",
        {"shard": "question.shard"},
        tail="JOIN vendostore_questions question ON question.key = old.key",
        key="key, shard",
        order="key",
    ),
    Table(
        "UnownedQuestionId",
        "vendostore_used_question_id",
        tail="WHERE NOT EXISTS (SELECT FROM vendostore_questions WHERE key = old.key)",
        order="key",
        key=None,
    ),
    Table("Notifier", key=None),
    Table("Delivery"),
]

FIRST = [
    "DROP FUNCTION IF EXISTS "
    "vendostore_settle_question, vendostore_find_question, vendostore_lock_question, "
    "vendostore_close_question, vendostore_store_question, vendostore_changed_questions, "
    "vendostore_note_claim CASCADE",
]

CHANGES = [
    migrations.CreateModel(
        name="UnownedQuestionId",
        fields=[
            ("key", models.UUIDField(primary_key=True, serialize=False)),
            ("expires_at", models.DateTimeField(db_index=True, help_text="The question's own expiry.")),
            (
                "claimed",
                models.BooleanField(db_default=False, help_text="Whether its call has run, or begun to."),
            ),
        ],
        options={
            "db_table": "vendostore_unowned_question_ids",
            "default_permissions": ["view"],
        },
    ),
    migrations.RemoveConstraint(
        model_name="question",
        name="vendostore_question_slot",
    ),
    migrations.RemoveConstraint(
        model_name="question",
        name="vendostore_question_approved",
    ),
    migrations.RemoveIndex(
        model_name="question",
        name="vendostore_question_subject",
    ),
    migrations.RemoveIndex(
        model_name="question",
        name="vendostore_question_session",
    ),
    migrations.RemoveIndex(
        model_name="question",
        name="vendostore_question_resumable",
    ),
    migrations.RenameIndex(
        model_name="question",
        new_name="vendostore_questions_due",
        old_name="vendostore_question_due",
    ),
    migrations.RenameIndex(
        model_name="question",
        new_name="vendostore_questions_closing",
        old_name="vendostore_question_closing",
    ),
    migrations.AddField(
        model_name="question",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AddField(
        model_name="usedquestionid",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AlterField(
        model_name="question",
        name="key",
        field=models.UUIDField(help_text="A digest of the subject and the id."),
    ),
    migrations.AddIndex(
        model_name="question",
        index=models.Index(fields=["subject", "created_at", "id"], name="vendostore_questions_subject"),
    ),
    migrations.AddIndex(
        model_name="question",
        index=models.Index(fields=["session", "created_at", "id"], name="vendostore_questions_session"),
    ),
    migrations.AddIndex(
        model_name="question",
        index=models.Index(fields=["created_at", "id"], name="vendostore_questions_age"),
    ),
    migrations.AddIndex(
        model_name="question",
        index=models.Index(
            condition=models.Q(("run_state", ""), ("status", "accept"), ("tool_input__isnull", False)),
            fields=["subject", "created_at", "id"],
            name="vendostore_questions_resumable",
        ),
    ),
    migrations.AddConstraint(
        model_name="question",
        constraint=unique_in_shard("vendostore_questions_key", "key"),
    ),
    migrations.AddConstraint(
        model_name="question",
        constraint=models.UniqueConstraint(
            condition=models.Q(("exclusive", True), ("status", "pending")),
            fields=("session", "shard"),
            name="vendostore_questions_slot",
        ),
    ),
    migrations.AddConstraint(
        model_name="question",
        constraint=models.CheckConstraint(
            condition=models.Q(
                ("run_state", ""), models.Q(("is_call", True), ("status", "accept")), _connector="OR"
            ),
            name="vendostore_questions_approved",
        ),
    ),
    migrations.AlterModelTable(
        name="question",
        table="vendostore_questions",
    ),
    migrations.AlterModelTable(
        name="usedquestionid",
        table="vendostore_used_question_ids",
    ),
    migrations.CreateModel(
        name="Delivery",
        fields=[
            (
                "id",
                models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
            ),
            ("shard", models.BigIntegerField(help_text="A digest of the subject.")),
            ("subject", models.CharField(db_collation="C", max_length=255)),
            ("event_id", models.UUIDField()),
            ("question_key", models.UUIDField()),
            ("type", models.CharField(max_length=32)),
            ("data", models.TextField()),
            ("created_at", models.DateTimeField()),
            ("due_at", models.DateTimeField(null=True)),
            ("attempts", models.IntegerField(db_default=0)),
            ("delivered_at", models.DateTimeField(null=True)),
            ("last_error", models.TextField(db_default="")),
        ],
        options={
            "verbose_name_plural": "deliveries",
            "db_table": "vendostore_deliveries",
            "default_permissions": ["view"],
        },
    ),
    migrations.CreateModel(
        name="Notifier",
        fields=[
            (
                "id",
                models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
            ),
            ("name", models.CharField(db_collation="C", max_length=255)),
            (
                "for_subject",
                models.CharField(
                    db_collation="C",
                    help_text="The approver, or the owner where there is none.",
                    max_length=255,
                    null=True,
                ),
            ),
            ("destination", models.TextField()),
            ("address", models.BinaryField()),
            ("created_at", models.DateTimeField(db_default=vendostore.core.db.columns.Clock())),
        ],
        options={
            "db_table": "vendostore_notifiers",
            "default_permissions": ["view", "add", "delete"],
        },
    ),
    migrations.AddField(
        model_name="question",
        name="approver",
        field=models.CharField(db_collation="C", max_length=255, null=True),
    ),
    migrations.AddField(
        model_name="question",
        name="edited_input",
        field=models.BinaryField(null=True),
    ),
    migrations.AddField(
        model_name="question",
        name="exclusive",
        field=models.BooleanField(default=None, help_text="Whether it takes its session's one slot."),
        preserve_default=False,
    ),
    migrations.AddField(
        model_name="question",
        name="person",
        field=models.CharField(db_collation="C", max_length=255, null=True),
    ),
    migrations.AddField(
        model_name="question",
        name="reason",
        field=models.BinaryField(null=True),
    ),
    migrations.AddField(
        model_name="question",
        name="thread_expires_at",
        field=models.DateTimeField(null=True),
    ),
    migrations.AddField(
        model_name="question",
        name="thread_name",
        field=models.CharField(db_collation="C", max_length=255, null=True),
    ),
    migrations.AddIndex(
        model_name="question",
        index=models.Index(
            django.db.models.functions.comparison.Coalesce("approver", "subject"),
            models.F("created_at"),
            models.F("id"),
            name="vendostore_questions_addressee",
        ),
    ),
    migrations.AddIndex(
        model_name="question",
        index=models.Index(
            django.db.models.functions.comparison.Coalesce("approver", "subject"),
            models.F("due_at"),
            condition=models.Q(("due_at__isnull", False)),
            name="vendostore_questions_inbox",
        ),
    ),
    migrations.AddIndex(
        model_name="question",
        index=models.Index(
            condition=models.Q(("thread_name__isnull", False)),
            fields=["thread_name", "shard"],
            name="vendostore_questions_thread",
        ),
    ),
    migrations.AddConstraint(
        model_name="notifier",
        constraint=models.UniqueConstraint(fields=("name",), name="vendostore_notifiers_name"),
    ),
    migrations.AddField(
        model_name="delivery",
        name="notifier",
        field=models.ForeignKey(
            db_constraint=False,
            db_index=False,
            on_delete=django.db.models.deletion.DO_NOTHING,
            related_name="+",
            to="vendostore_elicitation.notifier",
        ),
    ),
    migrations.AddIndex(
        model_name="delivery",
        index=models.Index(
            condition=models.Q(("due_at__isnull", False)),
            fields=["notifier", "due_at"],
            name="vendostore_deliveries_due",
        ),
    ),
    migrations.AddIndex(
        model_name="delivery",
        index=models.Index(fields=["shard", "question_key"], name="vendostore_deliveries_question"),
    ),
    migrations.AddIndex(
        model_name="delivery",
        index=models.Index(fields=["notifier", "id"], name="vendostore_deliveries_recent"),
    ),
]


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("vendostore", "0002_shards"),
        ("vendostore_elicitation", "0001_initial"),
    ]

    operations = [Rebuild(CHANGES, TABLES, FIRST)]
