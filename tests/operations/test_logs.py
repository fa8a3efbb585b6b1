"""Markers go in wherever a caller can put text. Things then go wrong, and no marker may come out."""

import contextlib
import logging
import uuid

import pytest
from django.contrib.auth.models import User
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.servers import bearer, make_key
from tests.support.waiting import wait_until
from vendostore.core.db import borrowing, rows
from vendostore.standalone.logs import WithoutData

# Made at run time, because a traceback shows lines of source.
MARKER = f"marker{uuid.uuid4().hex}"


@contextlib.contextmanager
def refusing(table, column, name):
    """PostgreSQL refuses rows with the marker, in an error whose first line quotes them."""
    check = f"CASE WHEN {column} ~ '{MARKER}' THEN {column}::int > 0 END"
    borrowing(rows)(f"ALTER TABLE {table} ADD CONSTRAINT {name} CHECK ({check}) NOT VALID")
    try:
        yield
    finally:
        borrowing(rows)(f"ALTER TABLE {table} DROP CONSTRAINT {name}")


def test_the_servers_log_tells_what_failed_and_holds_no_marker(server, web):
    key, start = make_key(MARKER), len(server.output)
    User.objects.create_user(MARKER, password=MARKER)
    api = {"headers": {**bearer(key), "Cookie": f"sessionid={MARKER}"}}
    turn = f"{server.url}/v1/threads/{MARKER}/messages"

    with refusing("vendostore_messages", "body", "refuse_messages"):
        failed = web.post(turn, json={"messages": [{"text": MARKER}]}, **api)
    assert failed.status_code == 500 and MARKER not in failed.text
    login = f"{server.url}/admin/login/?next=/{MARKER}"
    web.get(login)
    form = {"username": MARKER, "password": MARKER}
    assert web.post(login, data=form).status_code == 403
    User.objects.filter(username=MARKER).update(is_staff=True)
    with refusing("auth_user", "username", "refuse_logins"):
        assert (
            web.post(login, data={**form, "csrfmiddlewaretoken": web.cookies["csrftoken"]}).status_code == 500
        )

    refused = [
        web.post(turn, content=f'{{"messages": {MARKER}', **api),
        web.post(turn, json={MARKER: MARKER}, **api),
        web.get(turn, params={"last": MARKER}, **api),
        web.get(turn, headers=bearer(f"vsk_{MARKER}")),
        web.get(f"{server.url}/{MARKER}?token={key}"),
        web.post(f"{server.url}/mcp", json={"jsonrpc": "2.0", "id": 1, "method": [MARKER]}, **api),
    ]
    assert all(each.is_client_error for each in refused)
    with connect(f"{server.ws_url}?token={key}") as socket, pytest.raises(ConnectionClosed):
        socket.send(f'{{"type": "auth", "token": "{MARKER}"}}')
        socket.recv()
    with pytest.raises(InvalidStatus):
        connect(f"{server.ws_url}/{MARKER}")

    wait_until(lambda: server.output[start:].count("SQLSTATE 22P02") == 2)
    log = server.output[start:]
    assert "in append" in log
    assert "/v1/threads/<thread_id>/messages" in log
    assert "uvicorn.access" not in log
    assert MARKER not in log and key not in log


def raised():
    try:
        try:
            raise KeyError(MARKER)
        except KeyError as error:
            raise ExceptionGroup(MARKER, [ValueError(MARKER)]) from error
    except ExceptionGroup as group:
        return group


@pytest.mark.parametrize("name", ["vendostore", "vendostore.elicitation", "vendostore.mcp"])
def test_a_hosts_handlers_get_types_and_frames_but_no_text(name):
    records = []
    handler, logger = logging.Handler(), logging.getLogger(name)
    handler.emit = lambda record: records.append((record.exc_info, handler.format(record)))
    logger.addHandler(handler)
    logger.error("It failed", exc_info=raised())
    logger.removeHandler(handler)
    [(exc_info, text)] = records
    assert exc_info is None and MARKER not in text
    assert all(part in text for part in ("ExceptionGroup", "ValueError", "KeyError", "in raised"))


@pytest.mark.parametrize("debugging", [False, True])
def test_another_librarys_words_show_only_when_asked_for(settings, debugging):
    settings.VENDOSTORE = {"LOG_ERROR_TEXT": debugging}
    record = logging.LogRecord("asyncio", logging.ERROR, "tasks.py", 7, f"Bad input {MARKER}", None, None)
    assert WithoutData().filter(record)
    assert (MARKER in record.getMessage(), "tasks.py:7" in record.getMessage()) == (debugging, not debugging)
