"""The server behind a proxy that ends TLS. Such a proxy's requests come from loopback, as these do."""

import uuid

import pytest
from django.contrib.auth.models import User


@pytest.fixture(scope="module")
def username(database):
    return User.objects.create_superuser(uuid.uuid4().hex, password="a long password").username


def log_in(server, web, username, scheme, origin):
    url, proxy = f"{server.url}/admin/login/", {"Host": "localhost", "X-Forwarded-Proto": scheme}
    page = web.get(url, headers=proxy)
    token = page.cookies["csrftoken"]
    form = {"username": username, "password": "a long password", "csrfmiddlewaretoken": token}
    reply = web.post(url, data=form, headers={**proxy, "Origin": origin, "Cookie": f"csrftoken={token}"})
    cookies = page.headers.get_list("Set-Cookie") + reply.headers.get_list("Set-Cookie")
    return reply.status_code, {"; Secure" in cookie for cookie in cookies}


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_a_login_works_and_its_cookies_are_secure_exactly_over_https(server, web, username, scheme):
    assert log_in(server, web, username, scheme, f"{scheme}://localhost") == (302, {scheme == "https"})


def test_another_sites_form_is_refused(server, web, username):
    assert log_in(server, web, username, "https", "https://other.example")[0] == 403
