import pytest

from tests.support.servers import make_key


@pytest.fixture
def key(database, subject):
    """Has every scope."""
    return make_key(subject)


@pytest.fixture
def agent_key(database, subject):
    """Has the default scopes, so it cannot answer."""
    return make_key(subject, ("read", "write"))
