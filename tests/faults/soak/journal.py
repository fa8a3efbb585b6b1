"""What each client was told, as plain data."""

import copy
import threading
import time
from contextlib import contextmanager, suppress

from vendostore.contract.errors import Unavailable


class Journal:
    def __init__(self):
        self._events = []
        self._threads = []

    @contextmanager
    def attempt(self, kind, **facts):
        """Record a call before it is made. The body sets `told`, which stays None after an outage."""
        event = {"kind": kind, **facts, "began": time.time(), "ended": None, "told": None}
        self._events.append(event)
        with suppress(Unavailable):
            yield event
        event["ended"] = time.time()

    def note(self, kind, **facts):
        self._events.append({"kind": kind, **facts})

    def start(self, client, *arguments):
        """Run a client on a thread that cannot keep the process alive. Its failure is recorded."""

        def run():
            try:
                client(*arguments)
            except Exception as error:
                self.note("error", client=client.__name__, error=repr(error))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._threads.append(thread)
        return thread

    def close(self, seconds):
        """The events, once every client has ended or `seconds` have passed."""
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        return copy.deepcopy(self._events[:])
