"""What today's code does beside a later release, played by a changed copy of it."""

import re

from tests.support.servers import ROOT

# Answers each line of input with the position of a new message, or with the refusal.
WORKER = """
import sys, vendostore
threads = vendostore.open(subject="s").threads
for _ in sys.stdin:
    try:
        print(threads.append("t", [{}])[0].seq, flush=True)
    except vendostore.errors.Unavailable as error:
        print(error, flush=True)
"""
MIGRATION = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("vendostore_threads", "{last}")]
    operations = [migrations.RunSQL("ALTER TABLE vendostore_threads ADD COLUMN colour text")]
"""


def start_new_threads_at(code, seq):
    """Changes a function that the turn's function calls only by way of another."""
    file = code / "vendostore/core/sql/take_tombstone.sql"
    text, count = re.subn(r"next_seq := \d+", f"next_seq := {seq}", file.read_text())
    assert count == 1
    file.write_text(text)


def add_migration(code, name):
    folder = code / "threads/migrations"
    last = max(file.stem for file in folder.glob("0*.py"))
    (folder / f"{name}.py").write_text(MIGRATION.format(last=last))


def first_seq(database, code, thread, **options):
    turn = f"import vendostore; print(vendostore.open(subject='s').threads.append({thread!r}, [{{}}])[0].seq)"
    return database.run(code, "-c", turn, **options)


def turn(worker):
    print(file=worker.stdin, flush=True)
    return worker.stdout.readline()


def test_a_changed_function_reaches_the_database_while_the_release_before_keeps_working(empty, next_release):
    with empty.start(ROOT, "-c", WORKER) as worker:
        assert turn(worker) == "0\n"
        start_new_threads_at(next_release, 100)
        assert "run `vendostore migrate`" in first_seq(empty, next_release, "a", fails=True)
        empty.migrate(next_release)
        empty.migrate(next_release)
        assert first_seq(empty, next_release, "a") == "100\n"
        assert (turn(worker), first_seq(empty, ROOT, "b")) == ("1\n", "0\n")

        start_new_threads_at(next_release, 200)
        add_migration(next_release, "9000_colour")
        empty.migrate(next_release)
        assert first_seq(empty, next_release, "c") == "200\n"
        assert "upgraded by a newer vendostore" in turn(worker)
    assert empty.sql("SELECT count(*) FROM pg_proc WHERE proname ^@ 'vendostore_write_turn'") == [(2,)]


def test_a_restart_of_the_release_before_costs_the_current_one_none_of_its_functions(empty, next_release):
    empty.migrate(ROOT)
    start_new_threads_at(next_release, 100)
    empty.migrate(next_release)
    with empty.start(next_release, "-c", WORKER) as worker:
        assert turn(worker) == "100\n"
        empty.migrate(ROOT)
        start_new_threads_at(next_release, 200)
        empty.migrate(next_release)
        assert turn(worker) == "101\n"


def test_older_code_does_not_start_on_newer_data(empty, next_release):
    add_migration(next_release, "9000_colour")
    empty.migrate(next_release)
    assert "upgraded by a newer vendostore" in first_seq(empty, ROOT, "a", fails=True)
    for command in "serve", "migrate", "purge_expired":
        refusal = empty.run(ROOT, "manage.py", command, fails=True)
        assert "upgraded by a newer vendostore" in refusal and "Traceback" not in refusal


def test_the_release_before_still_starts_after_an_additive_migration(empty, next_release):
    first_seq(empty, ROOT, "a")
    add_migration(next_release, "9000_colour_additive")
    start_new_threads_at(next_release, 100)
    empty.migrate(next_release)
    assert first_seq(empty, ROOT, "b") == "0\n"
