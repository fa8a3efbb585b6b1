import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.servers import ROOT
from threads.models import Run


@pytest.mark.parametrize(
    "name", ["langgraph_supervisor.py", "openai_agents_supervisor.py", "pydantic_ai_supervisor.py"]
)
def test_killed_at_each_step_it_refunds_once_what_was_approved_and_replies_once(local, name):
    example = ROOT / "examples" / name
    assert len(example.read_text().splitlines()) < 40
    customer, supervisor = local.as_subject("customer"), local.as_subject("admin")
    customer.erase()
    Run.objects.all().delete()  # The worker takes every subject's.
    environment = {**os.environ, "MODEL": "", "VENDOSTORE_LEASE_SECONDS": "3"}

    def killed(when, operation, *arguments):
        command = [sys.executable, "-m", "tests.adapters.dying", when, operation, example, *arguments]
        ended = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=90)
        assert ended.returncode == -signal.SIGKILL, ended.stderr
        return ended.stdout

    printed = killed("before", "elicitation.set_pending_fallback", "Refund order A1.")
    printed += killed("after", "elicitation.set_pending_fallback")
    (call,) = customer.elicitation.list().items
    answer = {"status": "accept", "tool_input": {"order": "A1", "euros": 10}}
    supervisor.elicitation.publish_result(call.id, None, answer, owner="customer")
    printed += killed("after", "runs.claim")
    assert printed == ""
    printed += killed("after", "elicitation.publish_fallback_result")
    printed += killed("after", "runs.finish")

    assert printed == "Refunding 10 for A1\n"
    transcript = json.dumps(customer.threads.messages(call.thread_id))
    assert [transcript.count(each) for each in ("Refund order A1.", "changed this", "That is settled.")] == [
        1
    ] * 3
    assert [each.run_status for each in customer.elicitation.list().items] == ["succeeded"]
    assert customer.runs.get(call.thread_id) is None
