import io

import pytest
from django.core.management import CommandError, call_command

from tests.operations.subjects import all_rows, fill
from tests.support.servers import bearer
from vendostore.contract.errors import Invalid

# Digests of ids, which keep an old approval from reaching a new question. They name no subject.
KEPT = "vendostore_used_question_id"


def erase_subject(*arguments):
    call_command("erase_subject", *arguments, stdout=io.StringIO())


@pytest.mark.parametrize("way", ["python", "rest", "command"])
def test_exactly_that_subjects_rows_go(way, local, api, subject, thread):
    fill(local.as_subject(subject.upper()), f"other-{thread}")
    before = all_rows()
    fill(local, thread)
    filled = all_rows()
    untouched = {table for table in before if filled[table] == before[table]}
    assert untouched == {"vendostore_api_key", "vendostore_login_counter"}

    {
        "python": local.erase,
        "rest": lambda: api.delete("/subject").raise_for_status(),
        "command": lambda: erase_subject(subject, "--no-input"),
    }[way]()
    assert all_rows() == {**before, KEPT: filled[KEPT]}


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
