import pytest
from django.test import override_settings

from tests.elicitation.own_redis import OwnRedis


@pytest.fixture
def questions(store):
    return store.elicitation


@pytest.fixture
def configure():
    """Sets `VENDOSTORE` keys in this process until the test ends."""
    overrides = []

    def apply(**keys):
        overrides.append(override_settings(VENDOSTORE=keys))
        overrides[-1].enable()

    yield apply
    for override in reversed(overrides):
        override.disable()


@pytest.fixture
def own_redis():
    with OwnRedis() as redis:
        yield redis
