"""Ctrl-C, or a timeout's signal, can land anywhere in a call."""

import asyncio
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from django.db import connection

from threads import thread_fields
from vendostore.contract.errors import Unavailable
from vendostore.core.db.borrowing import Loan


@pytest.mark.parametrize(
    "case",
    [
        "alone update Ctrl-C",
        "alone update timeout",
        "alone search Ctrl-C",
        "on_the_callers_connection update timeout",
        "in_a_transaction update Ctrl-C",
        "in_a_transaction append timeout",
    ],
)
def test_after_an_interrupt_at_any_point_each_later_write_commits_or_raises(database, case):
    program = Path(__file__).with_name("interrupted.py")
    done = subprocess.run(
        [sys.executable, program, *case.split()], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert int(done.stdout) > 50


def test_a_second_interrupt_during_the_clean_up_fails_the_next_call_and_no_more(local, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    thread = local.threads.create()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("django.db.transaction.Atomic.__exit__", interrupt)
        patch.setattr(Loan, "abandon", interrupt)
        local.threads.update(thread.id, title="never committed")
    assert connection.in_atomic_block

    with pytest.raises(Unavailable, match="interrupted"):
        local.threads.append(thread.id, [{}])
    assert local.threads.get(thread.id) == thread
    assert not connection.in_atomic_block


def test_in_a_notebook_an_interrupted_write_never_lands_after_the_next(local, monkeypatch):
    thread, columns = local.threads.create(), thread_fields.columns
    ended = threading.Event()

    def interrupt_then_dawdle(title, *rest):
        if title == "interrupted":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            time.sleep(0.3)
            ended.set()
        return columns(title, *rest)

    async def cell():
        with pytest.raises(KeyboardInterrupt):
            local.threads.update(thread.id, title="interrupted")
        local.threads.update(thread.id, title="acknowledged")

    monkeypatch.setattr(thread_fields, "columns", interrupt_then_dawdle)
    handler = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        asyncio.run(cell())
    finally:
        signal.signal(signal.SIGUSR1, handler)
    assert ended.is_set()
    assert local.threads.get(thread.id).title == "acknowledged"
