import io
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

import vendostore
from tests.operations.subjects import all_rows, exported, fill, records_of
from tests.support.servers import bearer
from vendostore.contract.errors import Forbidden, Invalid, Unavailable
from vendostore.core.db import atomic, borrowing, rows

# Digests, which keep an old approval, revision or retry from reaching new data. They name no subject.
KEPT = ("vendostore_used_question_ids", "vendostore_tombstones", "vendostore_requests")
HIDDEN_APP_SCRIPT = """
import io, sys, vendostore
store = vendostore.open(subject=sys.argv[1])
from vendostore.core.transfer.exporting import export_subject

store.as_subject("someone with no data").erase()
for work in store.erase, lambda: export_subject(store.subject, io.BytesIO()):
    try:
        work()
    except vendostore.errors.Unavailable as error:
        print(error)
"""


def erase_subject(*arguments):
    call_command("erase_subject", *arguments, stdout=io.StringIO())


@pytest.mark.parametrize("way", ["python", "rest", "command"])
def test_exactly_that_subjects_rows_go(way, local, remote, api, subject, thread, notifier):
    notifier(subject)
    fill(local.as_subject(subject.upper()), f"other-{thread}")
    before = all_rows()
    fill(local, thread)
    remote.threads.append(f"{thread}-deleted", [{}])
    remote.threads.delete(f"{thread}-deleted")
    filled = all_rows()
    untouched = {table for table in before if filled[table] == before[table]}
    assert untouched == {
        f"vendostore_{name}"
        for name in ("api_key", "login_counter", "markers", "notifiers", "unowned_question_ids")
    }

    {
        "python": local.erase,
        "rest": lambda: api.delete("/subject").raise_for_status(),
        "command": lambda: erase_subject(subject, "--no-input"),
    }[way]()
    erased = all_rows()
    assert erased == {**before, **{table: erased[table] | filled[table] for table in KEPT}}
    kept = borrowing(rows)(" UNION ALL ".join(f"SELECT t::text FROM {table} t" for table in KEPT))
    assert subject not in str(kept) and thread not in str(kept)


def test_a_token_never_erases(remote, server, local):
    local.sessions.put("s1")
    with pytest.raises(Forbidden, match="token cannot erase"):
        vendostore.connect(server.url, remote.mint_token(["read", "write"]).token).erase()
    assert local.sessions.get("s1")


@pytest.mark.parametrize("app", ["threads", "knowledge", "elicitation"])
def test_erase_and_export_are_whole_or_raise_beside_a_module_that_hides_an_app(app, local, thread, tmp_path):
    fill(local, thread)
    before = records_of(exported(local.subject))[1:]
    (tmp_path / f"{app}.py").touch()
    (tmp_path / "script.py").write_text(HIDDEN_APP_SCRIPT)
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py", local.subject], capture_output=True, text=True
    )
    assert [line.split(":")[0] for line in done.stdout.splitlines()] == [
        "Nothing was erased",
        "Nothing was exported",
    ], done.stderr
    assert records_of(exported(local.subject))[1:] == before


@pytest.mark.parametrize("blank", ["", " "])
def test_a_blank_subject_is_refused(blank, local, api, service_key):
    local.sessions.put("s1")
    with pytest.raises(Invalid):
        local.as_subject(blank).erase()
    with pytest.raises(CommandError, match="subject must"):
        erase_subject(blank, "--no-input")
    for named in ({}, {"Vendostore-Subject": blank.replace(" ", "%20")}):
        assert api.delete("/subject", headers={**bearer(service_key), **named}).status_code == 400
    assert local.sessions.get("s1")


@pytest.mark.parametrize(("typed", "erased"), [("yes\n", True), ("no\n", False), ("", False)])
def test_the_command_asks_first(typed, erased, local, subject, monkeypatch):
    local.sessions.put("s1")
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    if erased:
        erase_subject(subject)
    else:
        with pytest.raises(CommandError, match="Nothing was erased"):
            erase_subject(subject)
    assert (local.sessions.get("s1") is None) == erased


def test_nothing_is_erased_beside_entries_of_the_release_before_that_are_not_migrated(local):
    local.sessions.put("s1")
    with atomic():
        rows("CREATE TEMPORARY TABLE vendostore_corpus ON COMMIT DROP AS SELECT 1 AS id")
        with pytest.raises(Unavailable, match=r"Nothing was erased.*vendostore_corpus,"):
            local.erase()
    assert local.sessions.get("s1")
