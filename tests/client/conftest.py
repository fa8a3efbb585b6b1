from contextlib import closing

import pytest

import vendostore
from tests.support.proxy import LossyProxy
from tests.support.servers import make_key


@pytest.fixture
def proxy(server):
    with closing(LossyProxy(server.port)) as running:
        yield running


@pytest.fixture
def lossy(proxy, subject):
    with vendostore.connect(proxy.url, make_key(subject, ["read", "write", "answer"]) + "\n") as store:
        yield store
