"""Guessing passwords is limited, and a stranger cannot keep the real user out."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth import aauthenticate
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import connection
from django.db.models.functions import Now
from django.test import Client, RequestFactory

from vendostore.standalone import logins
from vendostore.standalone.models import LoginCounter

TRIES = logins.LIMITS["username at one address"]
FORMS = ["/admin/login/", "/login/"]


@pytest.fixture
def name(database, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    user = User.objects.create_user(uuid.uuid4().hex, password="right", is_staff=True)
    yield user.username
    user.delete()
    LoginCounter.objects.all().delete()
    connection.close()


def log_in(name, password, address="192.0.2.1", form=FORMS[0], browser=None):
    browser = browser or Client(SERVER_NAME="localhost")
    return browser.post(form, {"username": name, "password": password}, REMOTE_ADDR=address)


def guess(name, times, **options):
    return [log_in(name, "wrong", **options).status_code for _ in range(times)]


@pytest.mark.parametrize("form", FORMS)
def test_both_forms_share_the_limit_and_then_refuse_even_the_right_password(name, form):
    assert guess(name, 2, form=FORMS[0]) + guess(name, TRIES - 2, form=FORMS[1]) == [200] * TRIES
    refused = log_in(name, "right", form=form)
    assert refused.status_code == 429
    assert "Too many failed logins. Try again in 15 minutes." in refused.text
    assert 800 < int(refused["Retry-After"]) <= 900
    assert "sessionid" not in refused.cookies


def test_an_unknown_username_is_limited_alike_and_not_stored(name):
    assert guess("hunter2", TRIES + 1) == [200] * TRIES + [429]
    assert "hunter2" not in str(list(LoginCounter.objects.values()))


def test_refused_tries_do_not_prolong_the_window_and_ended_ones_are_swept(name):
    guess("someone else", 1)
    guess(name, TRIES)
    before = sorted(LoginCounter.objects.values_list())
    assert guess(name, 3) == [429] * 3
    assert sorted(LoginCounter.objects.values_list()) == before

    LoginCounter.objects.update(expires_at=Now())
    assert log_in(name, "right").status_code == 302
    assert list(LoginCounter.objects.values_list("failures", flat=True)) == [0, 0, 0]


def test_logins_that_succeed_use_nothing_up(name):
    assert {log_in(name, "right").status_code for _ in range(TRIES + 1)} == {302}


def test_one_address_cannot_keep_the_user_out_elsewhere(name, monkeypatch):
    monkeypatch.setitem(logins.LIMITS, "username", TRIES + 1)
    guess(name, TRIES + 3)
    assert log_in(name, "right", "192.0.2.2").status_code == 302


def test_one_network_cannot_try_many_usernames(name, monkeypatch):
    monkeypatch.setitem(logins.LIMITS, "address", 3)
    replies = [log_in(f"user{number}", "wrong", f"2001:db8::{number}").status_code for number in range(4)]
    assert replies == [200, 200, 200, 429]
    assert log_in(name, "right", "2001:db8:0:1::1").status_code == 302


def test_guesses_from_many_addresses_are_limited_and_a_known_browser_still_gets_in(name, monkeypatch):
    monkeypatch.setitem(logins.LIMITS, "username", 3)
    known = Client(SERVER_NAME="localhost")
    log_in(name, "right", browser=known)
    known.post("/logout/")

    assert [log_in(name, "wrong", f"192.0.2.{number}").status_code for number in range(4)] == [200] * 3 + [
        429
    ]
    assert log_in(name, "right", browser=known).status_code == 302


def test_a_known_browser_has_a_limit_too_and_its_cookie_serves_no_other_user(name, monkeypatch):
    monkeypatch.setitem(logins.LIMITS, "known browser", 2)
    known = Client(SERVER_NAME="localhost")
    log_in(name, "right", browser=known)
    known.cookies[logins._cookie_name("other")] = known.cookies[logins._cookie_name(name)].value

    assert guess("other", TRIES + 1, browser=known) == [200] * TRIES + [429]
    assert guess(name, 3, browser=known) == [200, 200, 429]


def test_async_authentication_is_limited_too(name):
    guess(name, TRIES)
    with pytest.raises(ValidationError, match="Too many"):
        async_to_sync(aauthenticate)(
            RequestFactory(REMOTE_ADDR="192.0.2.1").get("/"), username=name, password="right"
        )


def test_racing_guesses_in_two_processes_share_one_limit(name, server):
    csrf = "a" * 32
    form = {"username": name, "password": "wrong", "csrfmiddlewaretoken": csrf}
    assert guess(name, TRIES - 1, address="127.0.0.1") == [200] * (TRIES - 1)

    with (
        httpx.Client(cookies={"csrftoken": csrf}, verify=False, timeout=60) as client,
        ThreadPoolExecutor(6) as pool,
    ):
        replies = pool.map(lambda path: client.post(server.url + path, data=form).status_code, FORMS * 3)
        assert sorted(replies) == [200] + [429] * 5
