"""A program that interrupts one call at each point where a signal could, and then goes on using the store."""

import contextlib
import itertools
import os
import sys
import uuid

import psycopg

import vendostore

store = vendostore.open(subject=uuid.uuid4().hex)

from django import db  # noqa: E402
from django.db import connection, transaction  # noqa: E402

THREAD = store.threads.create().id
CALLS = {
    "update": lambda: store.threads.update(THREAD, state=uuid.uuid4().hex),
    "append": lambda: store.threads.append(THREAD, [{}]),
    "search": lambda: store.knowledge.semantic_query("s", embedding=[1, 0]),
}
outside = psycopg.connect(**connection.get_connection_params(), autocommit=True)
store.knowledge.put("s", "x", embedding=[1, 0])


class Interrupter:
    """CPython runs a signal's handler as a function starts, and as one written in C returns."""

    def __init__(self, error):
        self.error, self.tried = error, set()

    def run(self, call):
        """Interrupts `call` at the first point not tried yet. False if there was none left."""
        count = len(self.tried)
        self.caught = None
        watch = self._watch  # CPython 3.11 can go on calling a profiler that it has dropped.
        try:
            sys.setprofile(watch)
            call()
        except self.error as error:
            self.caught = error  # A notebook keeps it, and so all of its frames.
        except (db.Error, vendostore.errors.Unavailable):
            assert self.error is not KeyboardInterrupt, "Ctrl-C was swallowed"
        finally:
            sys.setprofile(None)
        return len(self.tried) > count

    def _watch(self, frame, event, _):
        # Building a query changes no state, and holds most of the points.
        if "/django/db/models/" in frame.f_code.co_filename:
            return
        point = frame.f_code, frame.f_lasti, frame.f_back.f_code, frame.f_back.f_lasti
        if event in ("call", "c_return") and point not in self.tried:
            self.tried.add(point)
            raise self.error


def is_committed(written):
    found = outside.execute("SELECT FROM vendostore_messages WHERE public_id = %s", [written[0].id])
    return found.rowcount == 1


def alone(interrupter, call):
    more = interrupter.run(call)
    assert is_committed(store.threads.append(THREAD, [{}])), interrupter.caught
    assert CALLS["search"]()
    return more


def on_the_callers_connection(interrupter, call):
    connection.cursor().execute("SELECT 1")
    return alone(interrupter, call)


def in_a_transaction(interrupter, call):
    more, written = True, None
    with contextlib.suppress(db.Error, vendostore.errors.Unavailable):
        with transaction.atomic():
            before = store.threads.append(THREAD, [{}])
            more = interrupter.run(call)
            with contextlib.suppress(vendostore.errors.Unavailable):
                store.threads.append(THREAD, [{}])
        written = before
    assert written is None or is_committed(written), interrupter.caught
    connection.close()
    assert is_committed(store.threads.append(THREAD, [{}])), interrupter.caught
    return more


if __name__ == "__main__":
    attempt, call, error = sys.argv[1:]
    interrupter = Interrupter({"Ctrl-C": KeyboardInterrupt, "timeout": TimeoutError}[error])
    for count in itertools.count():
        if not globals()[attempt](interrupter, CALLS[call]):
            print(count, flush=True)
            os._exit(0)
