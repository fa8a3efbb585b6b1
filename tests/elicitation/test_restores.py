"""A backup can hold an approved call that has run since. The restored store must not run it again."""

import subprocess
import sys

import pytest

from tests.host.hosts import new_database
from tests.support.servers import ROOT
from tests.upgrade.conftest import Database

PREPARE = """
import vendostore
from tests.elicitation.examples import ACCEPT, approved, park
questions = vendostore.open(subject="alice").elicitation
"""
FIRST_LOOKS = {
    "resume": "questions.resume('approved', print)",
    "list": "assert questions.list(resumable=True).items == []",
    "claim": "import pytest; pytest.raises(vendostore.errors.AlreadyClaimed, questions.claim, 'approved')",
    "a new approval": "questions.publish_result('pending', None, ACCEPT)",
}
REPORT = """
questions.publish_result('pending', None, ACCEPT)
print([questions.resume(id, lambda *_: 'ran').error for id in ('approved', 'pending')])
"""


def client_program(*arguments):
    subprocess.run([sys.executable, "-m", "vendostore.standalone.embedded", *arguments], check=True)


@pytest.fixture(scope="module")
def original(database, tmp_path_factory):
    store, dump = Database(new_database()), tmp_path_factory.mktemp("backup") / "store.dump"
    store.run(ROOT, "-c", PREPARE + "approved(questions, 'approved'); park(questions, 'pending')")
    client_program("pg_dump", "--format=custom", f"--file={dump}", f"--dbname={store.url}")
    return store, dump


@pytest.mark.parametrize("first_look", FIRST_LOOKS.values(), ids=FIRST_LOOKS)
def test_an_approved_call_in_a_restored_dump_is_interrupted(original, first_look):
    restored = Database(new_database())
    client_program("pg_restore", "--single-transaction", f"--dbname={restored.url}", original[1])
    assert restored.run(ROOT, "-c", PREPARE + first_look + REPORT) == "['interrupted', None]\n"


def test_so_is_one_in_a_copied_database_and_one_restored_in_place(original):
    copy = original[0].copy()
    assert copy.run(ROOT, "-c", PREPARE + REPORT) == "['interrupted', None]\n"
    in_place = original[0].copy()
    in_place.run(ROOT, "-c", PREPARE + "approved(questions, 'later')")
    dump = original[1].with_name("in place")
    client_program("pg_dump", "--format=custom", f"--file={dump}", f"--dbname={in_place.url}")
    client_program("pg_restore", "--clean", "--single-transaction", f"--dbname={in_place.url}", dump)
    assert (
        in_place.run(ROOT, "-c", PREPARE + "print(questions.resume('later', print).error)") == "interrupted\n"
    )


def test_maintenance_is_no_restore(original):
    store = original[0].copy()
    store.run(ROOT, "-c", PREPARE + "approved(questions, 'later')")
    store.sql("VACUUM FULL FREEZE")
    store.migrate()
    assert store.run(ROOT, "-c", PREPARE + "print(questions.resume('later', lambda *_: 1).result)") == "1\n"


def test_a_role_that_may_not_see_the_server_finds_no_restore(original):
    store = original[0].copy()
    store.run(ROOT, "-c", PREPARE + "approved(questions, 'later')")
    store.sql(r"UPDATE vendostore_markers SET value = substring(value, '^\d+/\d+') WHERE name = 'origin'")
    assert store.run(ROOT, "-c", PREPARE + "print(questions.resume('later', lambda *_: 1).result)") == "1\n"
