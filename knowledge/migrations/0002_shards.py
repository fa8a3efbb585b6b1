"""Gives toolsets, corpora, entries and passages their shard, and entries a position, times and a payload."""

import django.db.models.deletion
from django.db import migrations, models

from vendostore.core.db.columns import Clock, only_given, unique_in_shard
from vendostore.core.db.rebuilding import Rebuild, Table
from vendostore.core.db.shards import shard_sql

TABLES = [
    Table("Toolset", "vendostore_toolset", {"shard": shard_sql("old.subject")}),
    Table(
        "Corpus",
        "vendostore_corpus",
        {
            "shard": "coalesce(session.shard, toolset.shard)",
            # An entry's id becomes its position, and later positions are taken from the version.
            "version": "greatest(old.version, "
            "(SELECT max(id) FROM vendostore_entry_old WHERE corpus_id = old.id))",
        },
        tail="LEFT JOIN vendostore_sessions session ON session.id = old.session_id "
        "LEFT JOIN vendostore_toolsets toolset ON toolset.id = old.toolset_id "
        "WHERE coalesce(session.id, toolset.id) IS NOT NULL",
        parents={"session_id": "vendostore_sessions", "toolset_id": "vendostore_toolsets"},
    ),
    Table(
        "Entry",
        "vendostore_entry",
        {"shard": "parent.shard", "position": "old.id", "updated_at": "old.created_at"},
        tail="JOIN vendostore_corpora parent ON parent.id = old.corpus_id",
        parents={"corpus_id": "vendostore_corpora"},
        key="corpus_id, position, shard",
    ),
    Table(
        "Passage",
        "vendostore_passage",
        {"shard": "parent.shard", "corpus_id": "parent.corpus_id"},
        tail="JOIN vendostore_entries parent ON parent.id = old.entry_id",
        parents={"corpus_id": "vendostore_corpora"},
        key="corpus_id, entry_id, position, shard",
    ),
]

FIRST = [
    "DROP FUNCTION IF EXISTS "
    "vendostore_find_corpus, vendostore_lock_corpus, vendostore_replace_passages, "
    "vendostore_write_entries, vendostore_remove_entries, vendostore_read_changes CASCADE",
    # Rows stay whole and inline up to a page, so that a scan never follows a vector out of line.
    "ALTER TABLE vendostore_passages ALTER embedding SET STORAGE MAIN, SET (toast_tuple_target = 8160)",
]

LAST = [
    """UPDATE vendostore_sessions session SET top_revision = highest.revision FROM (
        SELECT c.session_id, max(e.revision) AS revision
        FROM vendostore_corpora c JOIN vendostore_entries e ON e.corpus_id = c.id GROUP BY c.session_id
    ) highest WHERE session.id = highest.session_id""",
    # What revisions removed entries had is lost. Most had 1, or no more than those that are left.
    """UPDATE vendostore_sessions
    SET top_revision = greatest(top_revision, 1), revision_floor = greatest(top_revision, 1)
    WHERE id IN (SELECT session_id FROM vendostore_corpora WHERE last_removal > 0)""",
]

CHANGES = [
    migrations.RemoveConstraint(
        model_name="entry",
        name="vendostore_entry_id",
    ),
    migrations.RemoveConstraint(
        model_name="toolset",
        name="vendostore_toolset_name",
    ),
    migrations.RemoveIndex(
        model_name="entry",
        name="vendostore_entry_order",
    ),
    migrations.RemoveIndex(model_name="entry", name="vendostore_entry_version"),
    migrations.AddIndex(
        model_name="entry",
        index=models.Index(
            fields=["corpus", "version"], condition=only_given("version"), name="vendostore_entries_version"
        ),
    ),
    migrations.RenameIndex(
        model_name="entry",
        new_name="vendostore_entries_identity",
        old_name="vendostore_entry_identity",
    ),
    migrations.RemoveIndex(model_name="passage", name="vendostore_passage_entry"),
    migrations.AddIndex(
        model_name="passage", index=models.Index(fields=["id"], name="vendostore_passages_row")
    ),
    migrations.AddField(
        model_name="passage",
        name="corpus",
        field=models.ForeignKey(
            db_constraint=False,
            db_index=False,
            on_delete=django.db.models.deletion.DO_NOTHING,
            to="vendostore_knowledge.corpus",
        ),
    ),
    migrations.AddField(
        model_name="corpus",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AddField(
        model_name="entry",
        name="position",
        field=models.BigIntegerField(),
    ),
    migrations.AddField(
        model_name="entry",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AddField(
        model_name="passage",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AddField(
        model_name="toolset",
        name="shard",
        field=models.BigIntegerField(help_text="A digest of the subject."),
    ),
    migrations.AlterField(
        model_name="corpus",
        name="session",
        field=models.ForeignKey(
            db_constraint=False,
            db_index=False,
            null=True,
            on_delete=django.db.models.deletion.DO_NOTHING,
            to="vendostore.session",
        ),
    ),
    migrations.AlterField(
        model_name="corpus",
        name="toolset",
        field=models.ForeignKey(
            db_constraint=False,
            db_index=False,
            null=True,
            on_delete=django.db.models.deletion.DO_NOTHING,
            to="vendostore_knowledge.toolset",
        ),
    ),
    migrations.AddField(
        model_name="entry", name="updated_at", field=models.DateTimeField(db_default=Clock())
    ),
    migrations.AddField(model_name="entry", name="payload", field=models.TextField(null=True)),
    migrations.AddField(model_name="entry", name="ttl_seconds", field=models.FloatField(null=True)),
    migrations.AddField(model_name="entry", name="expires_at", field=models.DateTimeField(null=True)),
    migrations.AddIndex(
        model_name="entry",
        index=models.Index(
            fields=["corpus", "expires_at"],
            condition=only_given("expires_at"),
            name="vendostore_entries_expiry",
        ),
    ),
    migrations.AddIndex(model_name="entry", index=models.Index(fields=["id"], name="vendostore_entries_row")),
    migrations.AddConstraint(
        model_name="corpus",
        constraint=unique_in_shard("vendostore_corpora_session", "session"),
    ),
    migrations.AddConstraint(
        model_name="corpus",
        constraint=unique_in_shard("vendostore_corpora_toolset", "toolset"),
    ),
    migrations.AddConstraint(
        model_name="entry",
        constraint=unique_in_shard("vendostore_entries_id", "corpus", "public_id", given="public_id"),
    ),
    migrations.AddConstraint(
        model_name="toolset",
        constraint=unique_in_shard("vendostore_toolsets_name", "subject", "name"),
    ),
    migrations.AlterModelTable(
        name="corpus",
        table="vendostore_corpora",
    ),
    migrations.AlterModelTable(
        name="entry",
        table="vendostore_entries",
    ),
    migrations.AlterModelTable(
        name="passage",
        table="vendostore_passages",
    ),
    migrations.AlterModelTable(
        name="toolset",
        table="vendostore_toolsets",
    ),
]


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("vendostore", "0002_shards"),
        ("vendostore_knowledge", "0001_initial"),
    ]

    operations = [Rebuild(CHANGES, TABLES, FIRST, LAST)]
