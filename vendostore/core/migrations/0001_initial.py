import uuid

import django.contrib.postgres.functions
from django.db import migrations, models

from vendostore.core.db.columns import Clock


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(db_collation="C", max_length=255)),
                ("digest", models.CharField(db_collation="C", max_length=64, unique=True)),
                (
                    "subject",
                    models.CharField(
                        db_collation="C",
                        help_text="Empty for a service key, which names one on each request.",
                        max_length=255,
                        null=True,
                    ),
                ),
                ("scopes", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(db_default=Clock())),
                ("expires_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name": "API key",
                "db_table": "vendostore_api_key",
                "default_permissions": ["view"],
                "permissions": [
                    ("add_apikey", "Can make API keys, and so read, write and answer for any subject"),
                    ("revoke_apikey", "Can revoke API keys"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("revoked_at", None)),
                        fields=("name",),
                        name="vendostore_api_key_name",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.BigIntegerField(db_default=1)),
                ("subject", models.CharField(db_collation="C", max_length=255)),
                ("public_id", models.CharField(db_collation="C", max_length=255)),
                ("fingerprint", models.UUIDField(db_default=django.contrib.postgres.functions.RandomUUID())),
                ("ttl_seconds", models.FloatField(null=True)),
                ("created_at", models.DateTimeField(db_default=Clock())),
                ("expires_at", models.DateTimeField(null=True)),
            ],
            options={
                "db_table": "vendostore_session",
                "default_permissions": ["view", "delete"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("expires_at__isnull", False)),
                        fields=["expires_at"],
                        name="vendostore_session_expiry",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("subject", "public_id"), name="vendostore_session_id")
                ],
            },
        ),
    ]
