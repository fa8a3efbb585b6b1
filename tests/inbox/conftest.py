import pytest
import pytest_asyncio
from django.contrib.auth.models import Group, User
from django.db import connection
from django.test import Client

from tests.support.browser import chromium


@pytest.fixture
def user(database, subject):
    """Not staff. The username is the test's subject, so `local` asks this user."""
    yield User.objects.create_user(subject)
    connection.close()


@pytest.fixture
def password(user):
    user.set_password("a long passphrase")
    user.save()
    return "a long passphrase"


@pytest.fixture
def team(user, local):
    """The store of a group that the user is in."""
    group = Group.objects.create(name=f"team of {user.username}")
    user.groups.add(group)
    return local.as_subject(f"group:{group.name}")


@pytest.fixture
def customer(local, subject):
    """The store of a subject that the user does not answer for."""
    return local.as_subject(f"customer-{subject}")


@pytest.fixture
def visitor(user):
    client = Client(enforce_csrf_checks=True, SERVER_NAME="localhost")
    client.force_login(user)
    return client


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as running:
        yield running


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, server, visitor):
    """A tab in which the user is logged in. Script errors and breaches of its policy fail the test."""
    context = await browser.new_context(base_url=server.url, timezone_id="Asia/Tokyo")
    await context.add_cookies(
        [{"name": "sessionid", "value": visitor.cookies["sessionid"].value, "url": server.url}]
    )
    tab, faults = await context.new_page(), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield tab
    await context.close()
    assert not faults
