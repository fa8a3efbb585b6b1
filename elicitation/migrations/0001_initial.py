import django.db.models.deletion
import django.db.models.functions.comparison
from django.db import migrations, models

from vendostore.core.db.columns import cascade


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("vendostore", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="UsedQuestionId",
            fields=[
                ("key", models.UUIDField(primary_key=True, serialize=False)),
                ("expires_at", models.DateTimeField(db_index=True, help_text="The question's own expiry.")),
                (
                    "claimed",
                    models.BooleanField(db_default=False, help_text="Whether its call has run, or begun to."),
                ),
            ],
            options={
                "db_table": "vendostore_used_question_id",
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.BigIntegerField(db_default=1)),
                ("key", models.UUIDField(help_text="A digest of the subject and the id.", unique=True)),
                ("subject", models.CharField(db_collation="C", max_length=255)),
                ("public_id", models.CharField(db_collation="C", max_length=255)),
                ("session_name", models.CharField(db_collation="C", max_length=255)),
                ("is_call", models.BooleanField(verbose_name="parked call")),
                ("prompt", models.BinaryField()),
                ("created_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("due_at", models.DateTimeField(null=True)),
                ("status", models.CharField(db_default="pending", max_length=8)),
                ("answer", models.BinaryField(null=True)),
                ("answer_wiped", models.BooleanField(db_default=False)),
                ("resolved_at", models.DateTimeField(null=True)),
                ("answered_by", models.TextField(null=True)),
                ("tool_input", models.BinaryField(null=True)),
                ("run_state", models.CharField(db_default="", max_length=11)),
                ("lease", models.CharField(max_length=32, null=True)),
                ("outcome", models.BinaryField(null=True)),
                (
                    "session",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="vendostore.session",
                    ),
                ),
            ],
            options={
                "db_table": "vendostore_question",
                "default_permissions": ["view"],
                "permissions": [
                    ("decrypt_question", "Can read the content of questions"),
                    ("cancel_question", "Can cancel questions"),
                ],
                "indexes": [
                    models.Index(fields=["subject", "id"], name="vendostore_question_subject"),
                    models.Index(fields=["session", "id"], name="vendostore_question_session"),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["subject", "due_at"],
                        name="vendostore_question_due",
                    ),
                    models.Index(
                        condition=models.Q(
                            ("run_state", ""), ("status", "accept"), ("tool_input__isnull", False)
                        ),
                        fields=["subject", "id"],
                        name="vendostore_question_resumable",
                    ),
                    models.Index(
                        django.db.models.functions.comparison.Coalesce("resolved_at", "expires_at"),
                        name="vendostore_question_closing",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_call", False), ("status", "pending")),
                        fields=("session",),
                        name="vendostore_question_slot",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("run_state", ""),
                            models.Q(("is_call", True), ("status", "accept")),
                            _connector="OR",
                        ),
                        name="vendostore_question_approved",
                    ),
                ],
            },
        ),
        cascade("vendostore_question", "session_id", "vendostore_session"),
    ]
