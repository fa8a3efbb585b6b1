"""A store made before a fork, as under `multiprocessing` or a preloading server."""

import subprocess
import sys

import pytest

SCRIPT = """
import contextlib, multiprocessing, queue, signal, sys, uuid
import vendostore

way, subject, url, key = sys.argv[1:]
store = vendostore.connect(url, key, subject=subject) if way == "client" else vendostore.open(subject=subject)

def answer_reaches_a_callback(session_id):
    answers = queue.Queue()
    question = store.elicitation.set_pending(session_id, "Go on?")
    store.elicitation.subscribe_result(question.id, answers.put)
    store.elicitation.publish_result(question.id, None, {"status": "decline"})
    assert answers.get().id == question.id

def work(name):
    signal.alarm(40)
    own = store.as_subject(subject + name).threads
    thread_id = str(uuid.uuid4())
    own.append(thread_id, [{"owner": name}])
    for _ in range(20):
        assert own.messages(thread_id) == [{"owner": name}]
    answer_reaches_a_callback(name)
    store.close()

store.elicitation.subscribe_result("never-asked", print)
answer_reaches_a_callback("parent")
children = [multiprocessing.get_context("fork").Process(target=work, args=[name]) for name in "ab"]
with contextlib.ExitStack() as stack:
    if way == "transaction":
        from django.db import transaction
        stack.enter_context(transaction.atomic())
    for child in children:
        child.start()
work("parent")
for child in children:
    child.join()
assert [child.exitcode for child in children] == [0, 0]
"""


@pytest.mark.parametrize("way", ["local", "transaction", "client"])
def test_each_process_gets_its_own_replies(way, subject, server, service_key):
    subprocess.run([sys.executable, "-c", SCRIPT, way, subject, server.url, service_key], check=True)
