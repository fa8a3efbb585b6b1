"""Gives questions and their used ids a shard, and replaces the trigger."""

from django.db import migrations, models

from vendostore.core.db.columns import unique_in_shard
from vendostore.core.db.rebuilding import Rebuild, Table

TABLES = [
    Table(
        "Question",
        "vendostore_question",
        {"shard": "parent.shard"},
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
            condition=models.Q(("is_call", False), ("status", "pending")),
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
]


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("vendostore", "0002_shards"),
        ("vendostore_elicitation", "0001_initial"),
    ]

    operations = [Rebuild(CHANGES, TABLES, FIRST)]
