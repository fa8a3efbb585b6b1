"""An in-process caller that catches Ctrl-C and goes on. It prints each write, until its input ends."""

import contextlib
import json
import os
import select
import signal
import sys
import time
import uuid

import vendostore

threads = vendostore.open(subject="admin").threads
THREAD = sys.argv[1]
in_a_call = False


def interrupt(*_):
    """Only inside the store, so that the record of what it said is whole."""
    global in_a_call
    if in_a_call:
        in_a_call = False
        raise KeyboardInterrupt


def say(**event):
    os.write(1, f"{json.dumps(event)}\n".encode())


def attempt(call):
    global in_a_call
    try:
        with contextlib.suppress(vendostore.errors.Unavailable):
            in_a_call = True
            try:
                return call()
            finally:
                in_a_call = False
    except KeyboardInterrupt:
        say(kind="interrupt")
    return None


signal.signal(signal.SIGINT, interrupt)
say(kind="ready")
while not select.select([sys.stdin], [], [], 0.005)[0]:
    mark, began = uuid.uuid4().hex, time.time()
    attempt(lambda mark=mark: threads.update(THREAD, title=mark))
    written = attempt(lambda mark=mark: threads.append(THREAD, [{"id": mark}]))
    told = written and [written[0].seq]
    say(kind="turn", place=THREAD, marks=[mark], told=told, began=began, ended=time.time())
