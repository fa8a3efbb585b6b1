import os
import uuid

import pytest

# Before any framework is imported, and for child processes too: nothing may call out.
os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="1",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
    PYDANTIC_AI_NO_BANNER="1",
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    LANGCHAIN_TRACING_V2="false",
)


@pytest.fixture(params=["local", "remote"])
def store(request):
    """Every adapter works over `open()` and over `connect()`."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def thread_id():
    return str(uuid.uuid4())
