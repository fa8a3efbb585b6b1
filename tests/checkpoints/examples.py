"""Rows for `store.checkpoints`, with text as their data."""

import base64


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def blob(key, text="", needs=()):
    return {"key": key, "data": encoded(text), "needs": list(needs)}


def checkpoint(id, parent_id=None, needs=(), **more):
    place = {"namespace": "", "id": id, "parent_id": parent_id, "run_id": None}
    return {**place, "channels": [], "builds_on_parent": False, "data": "", "needs": list(needs), **more}


def write(checkpoint_id, text="", needs=(), **more):
    place = {"namespace": "", "checkpoint_id": checkpoint_id, "task_id": "task", "task_path": "", "index": 0}
    return {**place, "channel": "messages", "data": encoded(text), "needs": list(needs), **more}


def save_step(store, thread_id, text):
    store.checkpoints.save(
        thread_id,
        blobs=[blob("text", text), blob("list", needs=["text"])],
        writes=[write("1", text, ["text"], task_id=text[:20].split()[0], task_path=text)],
        checkpoint=checkpoint("1", needs=["list"], run_id="run", channels=["a", "b"], namespace=text),
    )
