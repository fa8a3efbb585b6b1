"""A busy server has done nothing, so the client waits as it is told and sends any request again."""

import time

import pytest

import vendostore
from tests.client.mock_server import MockServer, error_reply
from vendostore import errors
from vendostore.client import transport

POPPED = 200, {}, {"item": {"id": "m", "seq": 0, "revision": 1, "message": {"n": 1}}}


def busy(retry_after, is_callers=True):
    return error_reply(errors.Busy.of("requests", is_callers=is_callers), retry_after)


def pop(server, **options):
    """A call that is never sent again if it may have taken effect."""
    with vendostore.connect(server.url, "key", **options) as store:
        return store.threads.pop("t")


@pytest.mark.parametrize("is_callers", [True, False], ids=["429", "503"])
def test_even_a_pop_is_sent_again_after_the_time_that_the_server_names(is_callers):
    with MockServer(busy(1, is_callers), POPPED) as server:
        assert pop(server).message == {"n": 1}
    first, second = server.requests
    assert second.at - first.at >= 1


def test_a_503_that_is_not_busy_may_have_taken_effect_and_is_raised():
    failed = error_reply(errors.Unavailable("The database did not answer."), retry_after=1)
    with MockServer(failed, POPPED) as server, pytest.raises(errors.Unavailable) as raised:
        pop(server)
    assert not isinstance(raised.value, errors.Busy) and len(server.requests) == 1


def test_busy_replies_outlast_the_usual_number_of_tries(monkeypatch):
    monkeypatch.setattr(transport, "_RETRY_PAUSES", (0.001, 0.001))
    with MockServer(*[busy(0)] * 10, POPPED) as server:
        assert pop(server).id == "m"
    assert len(server.requests) == 11


@pytest.mark.timeout(20)
@pytest.mark.parametrize(
    "reply",
    [busy(1), busy(0), (429, {}, "Slow down"), (429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, "")],
    ids=["a second", "no time", "a proxy's, with no header", "a proxy's, with a date"],
)
def test_the_tries_end_at_the_timeout(reply):
    with MockServer(reply) as server, pytest.raises(errors.Busy):
        pop(server, timeout=1.5)
    assert 1 <= server.requests[-1].at - server.requests[0].at < 3


def test_a_wait_that_would_pass_the_timeout_is_not_begun():
    started = time.monotonic()
    with MockServer(busy(60), POPPED) as server, pytest.raises(errors.Busy) as raised:
        pop(server, timeout=30)
    assert raised.value.details["retry_after"] == 60
    assert len(server.requests) == 1 and time.monotonic() - started < 10
