"""Calls give their connection back, and never take the caller's."""

import asyncio

import pytest
from django.db import connection, transaction

from tests.support.waiting import race
from vendostore.contract.errors import Unavailable
from vendostore.core.http.replies import error_reply
from vendostore.standalone.embedded.errors import EmbeddedError


def test_more_threads_than_connections_all_get_through(local):
    def call():
        local.threads.create()
        return connection.connection

    assert race(*[call] * 40) == [None] * 40


def test_a_connection_that_the_caller_opened_stays_open(local):
    connection.ensure_connection()
    opened = connection.connection
    local.threads.create()
    assert connection.connection is opened


def test_a_twin_never_joins_the_callers_transaction(local):
    with pytest.raises(InterruptedError), transaction.atomic():
        joined = local.threads.create()
        apart = asyncio.run(local.threads.acreate())
        raise InterruptedError
    assert (local.threads.get(joined.id), local.threads.get(apart.id)) == (None, apart)


async def test_sync_calls_work_where_a_loop_is_running_as_in_a_notebook(local):
    thread = local.threads.create()
    assert await local.threads.aget(thread.id) == thread


async def test_a_transaction_that_a_notebook_may_open_on_its_loop_is_joined(local, monkeypatch):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with transaction.atomic():
        thread = local.threads.create()
        transaction.set_rollback(True)
    connection.close()
    assert local.threads.get(thread.id) is None


def test_servers_that_cannot_start_are_a_503_that_names_no_folder(local, monkeypatch):
    def refuse(home, **options):
        raise EmbeddedError(f"Cannot keep the store in {home.path}")

    monkeypatch.setattr("vendostore.standalone.embedded.backend.base.attach", refuse)
    connection.close()
    with pytest.raises(Unavailable, match="Cannot keep") as failure:
        local.threads.create()
    reply = error_reply(failure.value)
    assert (reply.status_code, b"/" in reply.content) == (503, False)
