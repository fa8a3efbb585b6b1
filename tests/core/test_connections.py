"""Calls give their connection back, and never take the caller's."""

import asyncio

import pytest
from django.db import connection, transaction

from tests.support.waiting import race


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
