import django.db.models.deletion
from django.db import migrations, models

from vendostore.core.db.columns import Clock, cascade


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Activity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(db_collation="C", max_length=255)),
                ("thread_key", models.BigIntegerField()),
                ("previous_at", models.DateTimeField()),
                ("happened_at", models.DateTimeField()),
                ("transaction_id", models.BigIntegerField()),
            ],
            options={
                "db_table": "vendostore_thread_activity",
                "default_permissions": ["view"],
                "verbose_name": "activity record",
                "indexes": [
                    models.Index(fields=["subject", "transaction_id"], name="vendostore_activity_since"),
                    models.Index(fields=["happened_at"], name="vendostore_activity_age"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Thread",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.BigIntegerField(db_default=1)),
                ("public_id", models.CharField(db_collation="C", max_length=255)),
                ("subject", models.CharField(db_collation="C", max_length=255)),
                ("title", models.TextField(db_default="")),
                ("metadata", models.TextField(db_default="{}")),
                ("state", models.TextField(db_default="null")),
                ("next_seq", models.BigIntegerField(db_default=0)),
                ("ttl_seconds", models.FloatField(null=True)),
                ("created_at", models.DateTimeField(db_default=Clock())),
                ("updated_at", models.DateTimeField(db_default=Clock())),
                ("expires_at", models.DateTimeField(null=True)),
            ],
            options={
                "db_table": "vendostore_thread",
                "default_permissions": ["view", "delete"],
                "indexes": [
                    models.Index(fields=["subject", "updated_at", "id"], name="vendostore_thread_recent"),
                    models.Index(
                        condition=models.Q(("expires_at__isnull", False)),
                        fields=["expires_at"],
                        name="vendostore_thread_expiry",
                    ),
                ],
                "constraints": [models.UniqueConstraint(fields=("public_id",), name="vendostore_thread_id")],
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(db_collation="C", max_length=255)),
                ("digest", models.CharField(max_length=32)),
                ("batch_id", models.CharField(max_length=32)),
                ("first_seq", models.BigIntegerField()),
                (
                    "thread",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="vendostore_threads.thread",
                    ),
                ),
            ],
            options={
                "db_table": "vendostore_receipt",
                "default_permissions": ["view"],
                "verbose_name": "append receipt",
                "constraints": [
                    models.UniqueConstraint(fields=("thread", "key"), name="vendostore_receipt_key")
                ],
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.BigIntegerField(db_default=1)),
                ("public_id", models.CharField(db_collation="C", max_length=255)),
                ("seq", models.BigIntegerField()),
                ("body", models.TextField()),
                ("created_at", models.DateTimeField(db_default=Clock())),
                (
                    "thread",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="vendostore_threads.thread",
                    ),
                ),
            ],
            options={
                "db_table": "vendostore_message",
                "default_permissions": ["view", "delete"],
                "constraints": [
                    models.UniqueConstraint(fields=("thread", "seq"), name="vendostore_message_seq"),
                    models.UniqueConstraint(fields=("thread", "public_id"), name="vendostore_message_id"),
                ],
            },
        ),
        cascade("vendostore_message", "thread_id", "vendostore_thread"),
        cascade("vendostore_receipt", "thread_id", "vendostore_thread"),
    ]
