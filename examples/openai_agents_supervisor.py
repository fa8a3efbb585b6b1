"""Refunds that `admin` approves at /inbox/. Run it with a customer's message, and with none as the worker."""

import asyncio
import os
import sys
import uuid

from agents import Agent, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

import vendostore
from vendostore.adapters.openai_agents import Approvals


@function_tool(needs_approval=True)
def refund(order: str, euros: int) -> None:
    print("Refunding", euros, "for", order, flush=True)


def support() -> Agent:  # For a real model, set OPENAI_API_KEY and MODEL.
    call = function_call("refund", {"order": "A1", "euros": 40}, call_id="1")
    scripted = ScriptedModel([[call if sys.argv[1:] else assistant_message("That is settled.")]])
    return Agent(name="Support", model=os.environ.get("MODEL") or scripted, tools=[refund])


def approvals(store: vendostore.Vendostore, thread_id: str) -> Approvals:
    return Approvals(store, thread_id, approver="admin", context="Policy: full refunds only within 30 days.")


store = vendostore.open(subject="customer")
if sys.argv[1:]:
    asyncio.run(approvals(store, str(uuid.uuid4())).run(support(), sys.argv[1]))
else:  # Each reply lands in its customer's thread.
    asyncio.run(Approvals.work(store, lambda *run: approvals(*run).resume(support()), all_subjects=True))
