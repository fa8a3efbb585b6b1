import django.contrib.postgres.functions
import django.db.models.deletion
import pgvector.django.vector
from django.db import migrations, models

from vendostore.core.db.columns import Clock, cascade


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("vendostore", "0001_initial"),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="Corpus",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.TextField(db_default="")),
                ("width", models.IntegerField(db_default=0)),
                ("epoch", models.UUIDField(db_default=django.contrib.postgres.functions.RandomUUID())),
                ("version", models.BigIntegerField(db_default=0)),
                ("last_removal", models.BigIntegerField(db_default=0)),
                (
                    "size",
                    models.BigIntegerField(
                        db_default=0, help_text="Roughly the bytes that it takes in a mirror."
                    ),
                ),
                (
                    "session",
                    models.OneToOneField(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="vendostore.session",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "corpora",
                "db_table": "vendostore_corpus",
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.BigIntegerField(db_default=1)),
                ("public_id", models.CharField(db_collation="C", max_length=255)),
                ("version", models.BigIntegerField()),
                ("content", models.TextField()),
                ("metadata", models.TextField()),
                ("identity_digest", models.CharField(db_collation="C", max_length=64, null=True)),
                ("indexed", models.BooleanField()),
                ("created_at", models.DateTimeField(db_default=Clock())),
                (
                    "corpus",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="vendostore_knowledge.corpus",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "entries",
                "db_table": "vendostore_entry",
                "default_permissions": ["view", "delete"],
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.IntegerField()),
                ("start", models.IntegerField()),
                ("stop", models.IntegerField()),
                ("size", models.IntegerField()),
                ("term_count", models.IntegerField()),
                ("embedding", pgvector.django.vector.VectorField(null=True)),
                ("terms", models.TextField()),
                (
                    "entry",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="vendostore_knowledge.entry",
                    ),
                ),
            ],
            options={
                "db_table": "vendostore_passage",
                "default_permissions": ["view"],
            },
        ),
        migrations.CreateModel(
            name="Toolset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("revision", models.BigIntegerField(db_default=1)),
                ("subject", models.CharField(db_collation="C", max_length=255)),
                ("name", models.CharField(db_collation="C", max_length=255)),
                ("created_at", models.DateTimeField(db_default=Clock())),
            ],
            options={
                "db_table": "vendostore_toolset",
                "default_permissions": ["view", "delete"],
                "constraints": [
                    models.UniqueConstraint(fields=("subject", "name"), name="vendostore_toolset_name")
                ],
            },
        ),
        migrations.AddField(
            model_name="corpus",
            name="toolset",
            field=models.OneToOneField(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                to="vendostore_knowledge.toolset",
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["corpus", "id"], name="vendostore_entry_order"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["corpus", "version"], name="vendostore_entry_version"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("identity_digest__isnull", False)),
                fields=["corpus", "identity_digest", "version"],
                name="vendostore_entry_identity",
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(fields=("corpus", "public_id"), name="vendostore_entry_id"),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(fields=["entry", "position"], name="vendostore_passage_entry"),
        ),
        # Rows stay whole and inline up to a page, so that a scan never follows a vector out of line.
        migrations.RunSQL(
            "ALTER TABLE vendostore_passage ALTER embedding SET STORAGE MAIN, "
            "SET (toast_tuple_target = 8160)",
            migrations.RunSQL.noop,
        ),
        cascade("vendostore_corpus", "session_id", "vendostore_session"),
        cascade("vendostore_corpus", "toolset_id", "vendostore_toolset"),
        cascade("vendostore_entry", "corpus_id", "vendostore_corpus"),
        cascade("vendostore_passage", "entry_id", "vendostore_entry"),
    ]
