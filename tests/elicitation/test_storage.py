"""What is in the tables: encryption, retention, the admin, and the cost of each operation."""

import subprocess
import uuid
from datetime import timedelta

import pytest
from django.conf import settings
from django.contrib.auth.models import Permission, User
from django.db import IntegrityError, connection
from django.db.models import F
from django.test import Client, override_settings

from elicitation.models import Question, UsedQuestionId
from elicitation.stored_question import key_of
from tests.elicitation.examples import ACCEPT, AWKWARD, accept, approved, form, park
from tests.support.queries import round_trips
from vendostore.contract.errors import AlreadyExists, Unavailable
from vendostore.core.purge import purge_expired
from vendostore.standalone.embedded import programs


@pytest.fixture
def questions(local):
    return local.elicitation


def test_a_dump_holds_nothing_in_the_clear(questions):
    words = {
        part: uuid.uuid4().hex for part in ("message", "schema", "url", "tool", "input", "answer", "outcome")
    }
    id = str(uuid.uuid4())
    questions.set_pending("s1", words["message"], mode="url", url=f"https://example.com/{words['url']}")
    questions.set_pending_fallback(
        id, "s1", words["tool"], words["input"], "Run?", {"title": words["schema"]}
    )
    questions.publish_result(id, None, accept(words["answer"]))
    questions.resume(id, lambda *_: words["outcome"])

    database = connection.settings_dict
    command = [programs.install() / "pg_dump", "--table=vendostore_*question*", database["NAME"]]
    command += [f"--host={database['HOST']}", f"--username={database['USER']}"]
    dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert id in dump
    assert [part for part, word in words.items() if word in dump or word.encode().hex() in dump] == []


def test_secrets_rotate_and_a_wrong_one_is_a_clear_error(questions):
    approved(questions, content="yes")
    with override_settings(SECRET_KEY="another secret", SECRET_KEY_FALLBACKS=[settings.SECRET_KEY]):
        assert questions.get("c1").content == "yes"
        questions.set_pending("s2", "New?", id="new")
    with override_settings(SECRET_KEY="another secret"):
        assert questions.get("new").message == "New?"
        for read in (questions.get, questions.wait_result, questions.get_pending_fallback, questions.claim):
            with pytest.raises(Unavailable, match="SECRET_KEY_FALLBACKS"):
                read("c1")
    with pytest.raises(Unavailable):
        questions.publish_result("new", None, {"status": "cancel"})
    assert questions.claim("c1").lease


def test_a_sealed_part_does_not_open_in_another_row(questions, subject):
    park(questions, "c1")
    park(questions, "c2", {"order": "all"})
    rows = Question.objects.filter(subject=subject)
    rows.filter(public_id="c1").update(tool_input=rows.get(public_id="c2").tool_input)
    with pytest.raises(Unavailable):
        questions.get_pending_fallback("c1")


def test_the_database_itself_refuses_a_second_pending_question_and_an_unapproved_run(questions, subject):
    questions.set_pending("s1", "Go on?")
    park(questions)
    call = Question.objects.filter(subject=subject, public_id="c1")
    for breach in ({"exclusive": True}, {"run_state": "running"}):
        with pytest.raises(IntegrityError):
            call.update(**breach)


def test_the_purge_keeps_closed_questions_for_the_retention_time(questions, subject):
    def age(days):
        older = {name: F(name) - timedelta(days=days) for name in ("expires_at", "resolved_at")}
        Question.objects.filter(subject=subject).update(**older)

    def left():
        purge_expired()
        return sorted(Question.objects.filter(subject=subject).values_list("public_id", flat=True))

    questions.set_pending("s2", "Never read again?", id="unsettled")
    approved(questions, "closed")
    approved(questions, "running")
    questions.claim("running")
    age(29)
    assert left() == ["closed", "running", "unsettled"]
    age(2)
    assert left() == ["running"]

    with pytest.raises(AlreadyExists):
        park(questions, "closed")
    used = UsedQuestionId.objects.filter(key=key_of(subject, "closed"))
    used.update(expires_at=F("expires_at") - timedelta(days=31))
    purge_expired()
    assert park(questions, "closed").status == "pending"


def test_the_admin_shows_who_answered_and_no_content(questions, subject):
    questions.set_pending("s1", "private words", id="<script>")
    questions.publish_result("<script>", None, accept({**AWKWARD, "text": "private words"}))
    row = Question.objects.get(subject=subject)
    browser = Client(headers={"Host": "localhost"})
    staff = User.objects.create(username=subject, is_staff=True)
    staff.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    browser.force_login(staff)
    try:
        pages = "/admin/vendostore_elicitation/question/"
        for page in (browser.get(pages), browser.get(f"{pages}{row.pk}/change/")):
            assert all(shown in page.text for shown in ("&lt;script&gt;", "accept", "local"))
            assert "private words" not in page.text
        assert browser.post(f"{pages}{row.pk}/delete/", {"post": "yes"}).status_code == 403
        assert browser.get("/admin/vendostore_elicitation/usedquestionid/").status_code == 200
    finally:
        User.objects.filter(username=subject).delete()


def test_round_trips_are_pinned(questions):
    for count, call in [
        (1, lambda: questions.set_pending("s1", "First?")),
        (1, lambda: questions.set_pending("s1", "Sure?", form(sure={"type": "boolean"}), id="q1")),
        (1, lambda: questions.get("q1")),
        (1, lambda: questions.get_pending("s1")),
        (2, lambda: questions.list(status="pending")),
        (2, lambda: questions.publish_result("q1", None, accept({"sure": True}))),
        (1, lambda: questions.wait_result("q1")),
        (1, lambda: park(questions)),
        # One of each of these looks for a restore, as does one of the claim's.
        (3, lambda: questions.publish_result("c1", None, ACCEPT)),
        (3, lambda: questions.list(resumable=True)),
        (2, questions.list),
        (5, lambda: questions.claim("c1")),
    ]:
        with round_trips() as sent:
            call()
        assert len(sent) == count, sent
