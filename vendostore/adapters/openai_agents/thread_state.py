"""Runs that release 0.1 paused in a thread's `state`."""

import contextlib

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import RevisionConflict, RunPaused
from vendostore.contract.store import Vendostore
from vendostore.contract.threads import Thread

_KEY = "openai_agents"


def move_to_runs(store: Vendostore, thread_id: str, kind: str) -> None:
    """Make such a run the thread's paused run, if there is one."""
    if not (paused := _paused(store.threads.get(thread_id))):
        return
    with contextlib.suppress(RunPaused):
        claim = store.runs.pause(thread_id, kind, {"run": paused["run"], "moved": True}, paused["calls"])
        if clear(store, thread_id):
            store.runs.release(thread_id, claim.lease)
        else:
            store.runs.finish(thread_id, claim.lease)  # Another process has resumed it since it was read.


def clear(store: Vendostore, thread_id: str) -> bool:
    """Whether there was one to remove. The caller holds the thread's paused run."""
    while (thread := store.threads.get(thread_id)) and _paused(thread):
        with contextlib.suppress(RevisionConflict):
            store.threads.update(thread_id, state=None, expected_revision=thread.revision)
            return True
    return False


def _paused(thread: Thread | None) -> JsonObject | None:
    paused = thread.state.get(_KEY) if thread and isinstance(thread.state, dict) else None
    return paused if isinstance(paused, dict) and paused.keys() == {"calls", "run"} else None
