import json
import re
import uuid

import pytest
from django.contrib.auth.models import Group, User
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from elicitation.inbox import views
from elicitation.inbox.access import principals_of
from tests.inbox.pages import address, form_of, hidden_fields, park, submit, text_of
from vendostore.standalone.accounts import subjects_of


def test_a_user_sees_their_own_and_their_groups_questions_only(visitor, local, team, subject):
    local.elicitation.set_pending("s", "Mine?")
    ours = team.elicitation.set_pending("s", "Ours?")
    local.as_subject(f"not-{subject}").elicitation.set_pending("s", "Theirs?")

    assert re.findall(r"Mine|Ours|Theirs", visitor.get("/inbox/").text) == ["Mine", "Ours"]
    submit(visitor, ours)
    closed = team.elicitation.get(ours.id)
    assert (closed.status, closed.answered_by) == ("accept", f"user:{subject}")


def test_leaving_a_group_takes_its_questions_away_at_once(visitor, user, team):
    question = team.elicitation.set_pending("s", "Secret?")
    form = {**hidden_fields(visitor.get(address(question))), "status": "accept"}
    user.groups.clear()

    absent = visitor.get("/inbox/question/", {"subject": user.username, "id": "absent"})
    for reply in (visitor.get(address(question)), visitor.post(address(question), form)):
        assert (reply.status_code, text_of(reply.text)) == (404, text_of(absent.text))
    assert team.elicitation.get(question.id).status == "pending"
    team.elicitation.delete_pending("s")
    assert "Secret" not in visitor.get("/inbox/history/").text


def test_a_username_cannot_pass_for_a_group(visitor, user, local):
    user.username = f"group:{uuid.uuid4().hex}"
    user.save()
    question = local.as_subject(user.username).elicitation.set_pending("s", "Secret?")

    assert subjects_of(user) == []
    assert "no subjects to answer for" in visitor.get("/inbox/").text
    assert "Secret" not in visitor.get("/inbox/").text
    assert visitor.get(address(question)).status_code == 404


def test_a_group_whose_name_is_no_subject_breaks_nothing(visitor, user):
    user.groups.add(Group.objects.create(name=f"line\nbreak {user.pk}"))
    assert visitor.get("/inbox/").status_code == 200


def test_without_the_setting_a_user_answers_for_their_primary_key(user, settings):
    settings.VENDOSTORE = {}
    assert [(each.subject, each.scopes) for each in principals_of(user)] == [(f"user:{user.pk}", {"answer"})]


def test_a_mapping_that_returns_one_string_is_refused(user, settings):
    settings.VENDOSTORE = {"USER_SUBJECTS": "builtins.str"}
    with pytest.raises(ImproperlyConfigured, match="list of subjects"):
        principals_of(user)


@pytest.mark.parametrize("path", ["/inbox/", "/inbox/history/", "/inbox/question/"])
def test_pages_need_a_login_and_cannot_be_framed_or_cached(visitor, path):
    assert Client(SERVER_NAME="localhost").get(path).url == f"/login/?next={path}"
    headers = visitor.get(path).headers
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
        headers["Content-Security-Policy"].split("; ")
    )
    assert headers["X-Frame-Options"] == "DENY"
    assert "no-store" in headers["Cache-Control"]


def test_the_cookie_does_not_open_the_api(visitor):
    assert visitor.get("/v1/elicitations").status_code == 401


def test_an_answer_needs_the_token_and_our_origin_even_without_the_middleware(visitor, local, settings):
    settings.MIDDLEWARE = [each for each in settings.MIDDLEWARE if "csrf" not in each]
    question = local.elicitation.set_pending("s", "Well?")
    form = {**hidden_fields(visitor.get(address(question))), "status": "accept"}

    assert visitor.post(address(question), {**form, "csrfmiddlewaretoken": ""}).status_code == 403
    assert visitor.post(address(question), form, headers={"Origin": "http://localhost:1"}).status_code == 403
    assert local.elicitation.get(question.id).status == "pending"
    assert visitor.post(address(question), form, headers={"Origin": "http://localhost"}).status_code == 303


def test_a_form_answers_only_the_question_that_it_showed(visitor, local):
    first, second = park(local, "harmless"), park(local, "harmful")
    form = {**hidden_fields(visitor.get(address(first))), "status": "accept"}
    assert visitor.post(address(second), form).status_code == 409
    assert local.elicitation.get(second.id).status == "pending"


@pytest.mark.parametrize("entered", ["1", "not a number"])
def test_a_late_answer_is_told_so(visitor, local, entered):
    question = local.elicitation.set_pending("s", "Well?", form_of(a={"type": "integer"}))
    form = {**hidden_fields(visitor.get(address(question))), "status": "accept", "f0": entered}
    local.elicitation.delete_pending("s")

    reply = visitor.post(address(question), form)
    assert reply.status_code == 409
    assert "not recorded" in reply.text
    assert "Cancelled" in reply.text


def test_bad_addresses_and_actions_get_a_page_that_says_why(visitor, local, subject):
    for id in ("", "a/b", "\0", "x" * 300):
        assert visitor.get("/inbox/question/", {"subject": subject, "id": id}).status_code == 404
    assert "cursor" in text_of((reply := visitor.get("/inbox/", {"cursor": "?"})).text)
    assert reply.status_code == 400
    assert submit(visitor, local.elicitation.set_pending("s", "Well?"), "expired").status_code == 400
    assert visitor.get("/inbox/static/views.py").status_code == 404


def test_agents_text_stays_text_on_every_page(visitor, local):
    odd = '"><script>x</script>\0\ud83d\u202e'
    fields = {odd: {"type": "string", "description": odd, "default": odd}, "b": {"enum": [odd], "title": odd}}
    call = local.elicitation.set_pending_fallback("<b>", "<i>", "<u>", {odd: odd}, odd, form_of(**fields))

    pages = [visitor.get("/inbox/"), visitor.get(address(call))]
    local.elicitation.publish_result(call.id, None, {"status": "accept", "content": {odd: odd}})
    for page in [*pages, visitor.get(address(call)), visitor.get("/inbox/history/")]:
        assert not re.search("<(script|b|i|u)>|[\0\u202e]", page.text)
        assert '"><script>x</script>\\u0000\\ud83d\\u202e' in text_of(page.text)


def test_a_long_input_can_be_accepted_only_where_all_of_it_shows(visitor, local):
    tool_input = {"script": "<ok>\n" * 20_000, "then": "rm\u200b -rf"}
    call = park(local, tool_input)

    assert 'value="accept"' not in visitor.get("/inbox/").text
    page = visitor.get(address(call)).text
    assert 'value="accept"' in page
    shown = text_of(re.search(r'<pre class="input">(.*?)</pre>', page, re.S)[1])
    assert json.loads(shown) == tool_input
    assert "\u200b" not in shown


@pytest.mark.parametrize("tool_input", [None, {}, "", 0])
def test_an_empty_input_is_shown_and_can_be_accepted(visitor, local, tool_input):
    park(local, tool_input)
    page = visitor.get("/inbox/").text
    assert json.loads(text_of(re.search(r'<pre class="input">(.*?)</pre>', page)[1])) == tool_input
    assert 'value="accept"' in page


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://bank.example.pay.test:8443/bank.example", "bank.example.pay.test:8443"),
        ("https://\u0430pple.example/", "xn--pple-43d.example"),
        ("https://a\u202eb.example/", "a\\u202eb.example"),
    ],
)
def test_a_url_question_shows_its_true_host_and_cannot_be_accepted_here(visitor, local, url, host):
    question = local.elicitation.set_pending("s", "Connect", mode="url", url=url)

    assert f'<strong class="host">{host}</strong>' in visitor.get("/inbox/").text
    assert submit(visitor, question).status_code == 400
    submit(visitor, question, "decline")
    assert local.elicitation.get(question.id).status == "decline"


def test_both_lists_are_paged_and_the_history_is_newest_first(visitor, local, monkeypatch):
    def walk(path):
        query, seen = "", []
        while query is not None:
            page = visitor.get(path + query).text
            seen.append(re.findall(r"Call (\d)", page))
            query = next(iter(re.findall(r'href="(\?cursor=[^"]+)"', page)), None)
        return seen

    monkeypatch.setattr(views, "PAGE_SIZE", 2)
    calls = [park(local, {}, message=f"Call {number}") for number in range(3)]
    assert walk("/inbox/") == [["0", "1"], ["2"]]
    for call in calls:
        submit(visitor, call, "decline")
    assert walk("/inbox/") == [[]]
    assert walk("/inbox/history/") == [["2", "1"], ["0"]]


def test_a_deactivated_user_is_out_whatever_the_backend(user, settings, local):
    settings.AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.AllowAllUsersModelBackend"]
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)
    question = local.elicitation.set_pending("s", "Well?")
    assert client.get(address(question)).status_code == 200
    User.objects.filter(pk=user.pk).update(is_active=False)
    assert client.get(address(question)).status_code == 404
