import uuid

import pytest


@pytest.fixture
def thread_id():
    return f"thread {uuid.uuid4()} é?#%"


@pytest.fixture
def threads(store):
    return store.threads
