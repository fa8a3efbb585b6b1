"""Keys are made, shown once, and revoked."""

import re

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session

from tests.admin.pages import read, url_of
from vendostore.core.auth.credentials import authenticate
from vendostore.core.auth.keys import create_key, revoke_key
from vendostore.core.models import ApiKey

ADD = url_of(ApiKey, "add")


def test_a_key_is_shown_once_and_kept_nowhere(staff, subject):
    maker = staff("add_apikey")
    form = {"name": subject, "subject": subject, "scopes": ["read"], "days": 2}
    reply = maker.post(ADD, form)
    secret = re.search(r"vsk_[\w-]+", reply.text)[0]

    principal, key = authenticate(secret), ApiKey.objects.get(name=subject)
    assert (principal.subject, principal.scopes) == (subject, {"read"})
    assert round((key.expires_at - key.created_at).total_seconds() / 3600) == 48
    assert "no-store" in reply["Cache-Control"]
    again = maker.post(ADD, form).text
    assert "exists" in again
    elsewhere = [
        again,
        read(maker, url_of(key)),
        read(maker, url_of(ApiKey)),
        maker.cookies.output(),
        str(Session.objects.get(pk=maker.session.session_key).get_decoded()),
        str(list(LogEntry.objects.filter(user=maker.user).values())),
    ]
    assert not any(secret in text or key.digest in text for text in elsewhere)
    assert LogEntry.objects.get(user=maker.user).object_repr == subject


def test_a_new_key_cannot_answer_unless_asked(staff):
    checked = re.findall(r'name="scopes" value="(\w+)"[^>]* checked', read(staff("add_apikey"), ADD))
    assert checked == ["read", "write"]


def test_a_service_key_is_a_choice(staff, subject):
    staff("add_apikey").post(ADD, {"name": subject, "service": "on", "scopes": ["read"]})
    assert ApiKey.objects.get(name=subject).subject is None


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"subject": " "}, "one of the two"),
        ({"service": "on"}, "one of the two"),
        ({"subject": "a\x00b"}, "Null characters"),
        ({"subject": "a\tb"}, "control characters"),
        ({"subject": "s" * 256}, "1 to 255"),
        ({"scopes": []}, "required"),
        ({"days": 0}, "greater than or equal to 1"),
    ],
)
def test_a_bad_form_says_why_and_makes_no_key(staff, subject, change, problem):
    reply = staff("add_apikey").post(ADD, {"name": subject, "subject": "s", "scopes": ["read"], **change})
    assert problem in reply.text
    assert not ApiKey.objects.filter(name=subject).exists()


def test_making_a_key_needs_its_own_permission(staff, subject):
    other = staff("revoke_apikey")
    assert ADD not in read(other, url_of(ApiKey))
    assert other.post(ADD, {"name": subject, "subject": subject, "scopes": ["read"]}).status_code == 403
    assert not ApiKey.objects.filter(name=subject).exists()


def test_revoking_an_old_key_again_spares_the_key_that_took_its_name(staff, subject):
    create_key(subject, subject=subject)
    old = ApiKey.objects.get(name=subject)
    revoke_key(subject)
    create_key(subject, subject=subject)

    reply = staff("revoke_apikey").post(url_of(old, "action", "revoke"), follow=True)
    assert "can no longer be revoked" in reply.text
    assert ApiKey.objects.filter(name=subject, revoked_at=None).exists()


def test_the_digest_cannot_be_read_or_probed(viewer, subject):
    create_key(subject, subject=subject)
    key = ApiKey.objects.get(name=subject)
    assert viewer.get(url_of(key, "raw", "digest")).status_code == 404
    assert url_of(key) in read(viewer, url_of(ApiKey), name=subject, digest__startswith="not hex")
