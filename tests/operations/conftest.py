import uuid

import httpx
import pytest


@pytest.fixture
def thread():
    return uuid.uuid4().hex


@pytest.fixture
def web():
    """A plain HTTP client. Each request takes a new connection, and so may reach any worker."""
    with httpx.Client(verify=False, timeout=30, headers={"Connection": "close"}) as client:
        yield client
