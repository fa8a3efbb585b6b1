"""Every test runs on one real, shared database, and keeps apart from the others by its own subject."""

import contextlib
import gc
import os
import shutil
import uuid

import pytest
from django.db import connection
from hypothesis import HealthCheck, settings

import vendostore
from tests.support.awaited import Awaited
from tests.support.endpoint import Endpoint
from tests.support.servers import Server, api_client, make_key
from vendostore.standalone.embedded.home import Home
from vendostore.standalone.embedded.servers import detach, wait_until_stopped

HOME = Home.locate()
# It is deleted at the end.
assert HOME.path.name.startswith("vendostore-tests-"), "The tests need their own settings, tests.settings."

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Child processes choose their own settings, as a user's would.
os.environ.pop("DJANGO_SETTINGS_MODULE", None)


def pytest_collection_finish():
    # The frameworks' modules hold a million objects, which each full collection would walk.
    gc.freeze()


def pytest_unconfigure():
    connection.close_pool()
    detach(HOME)
    wait_until_stopped(HOME)
    shutil.rmtree(HOME.path, ignore_errors=True)


@pytest.fixture(scope="session")
def database(django_db_blocker):
    """The migrated database. Writes really commit, so threads and other processes see them."""
    django_db_blocker.unblock()
    vendostore.open(subject="set-up")


@pytest.fixture
def subject():
    return f"zoë-{uuid.uuid4().hex}@example.com"


@pytest.fixture
def local(database, subject):
    """The in-process store, for tests of what only it has: transactions, query counts, settings."""
    with vendostore.open(subject=subject) as opened:
        yield opened
    connection.close()


@pytest.fixture(scope="session")
def service_key(database):
    return make_key(None)


@pytest.fixture
def remote(server, service_key, subject):
    """The HTTP client, for the same subject as `local`."""
    with vendostore.connect(server.url, service_key, subject=subject) as connected:
        yield connected


@pytest.fixture(params=["sync", "async", "client"])
def store(request, local):
    """The contract suite's store: a test that takes it runs once for each way in."""
    if request.param == "client":
        return request.getfixturevalue("remote")
    return Awaited(local) if request.param == "async" else local


@pytest.fixture
def stranger(store, subject):
    return store.as_subject(f"not-{subject}")


@pytest.fixture(scope="session")
def server(database):
    """One real server process on the tests' database. Leave it running."""
    with Server(mcp=True) as running:
        yield running


@pytest.fixture
def start_server(database):
    """Starts further servers, as in `start_server(env={...})`. They stop when the test ends."""
    started = []

    def start(*arguments, **options):
        started.append(Server(*arguments, **options))
        return started[-1].__enter__()

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def api(server, subject):
    """An HTTP client for `/v1` on the shared server, with every scope for this test's subject."""
    with api_client(server, subject) as client:
        yield client


@pytest.fixture
def notifier(database):
    """`notifier(subject)` gives an `Endpoint` that hears of that subject's inbox until the test ends."""
    from elicitation.models import Notifier
    from elicitation.notifying.notifiers import add_notifier, remove_notifier

    def remove(name):
        if Notifier.objects.filter(name=name).exists():
            remove_notifier(name)

    def add(subject, *reply, scheme="http"):
        endpoint = added.enter_context(Endpoint(*reply))
        endpoint.name = uuid.uuid4().hex
        endpoint.secret = add_notifier(
            endpoint.name, endpoint.url.replace("http", scheme), for_subject=subject
        )
        added.callback(remove, endpoint.name)
        return endpoint

    with contextlib.ExitStack() as added:
        yield add
