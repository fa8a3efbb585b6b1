"""Refunds that `admin` approves at /inbox/. Run it with a customer's message, and with none as the worker."""

import asyncio
import os
import sys
import uuid

from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import vendostore
from vendostore.adapters.pydantic_ai import Approvals

step = ToolCallPart("refund", {"order": "A1", "euros": 40}) if sys.argv[1:] else TextPart("That is settled.")
scripted = FunctionModel(lambda *_: ModelResponse([step]))  # For a real model, set MODEL=openai:gpt-5.
agent = Agent(os.environ.get("MODEL") or scripted, output_type=[str, DeferredToolRequests])


@agent.tool_plain(requires_approval=True)
def refund(order: str, euros: int) -> None:
    print("Refunding", euros, "for", order, flush=True)


def approvals(store: vendostore.Vendostore, thread_id: str) -> Approvals:
    return Approvals(store, thread_id, approver="admin", context="Policy: full refunds only within 30 days.")


store = vendostore.open(subject="customer")
if sys.argv[1:]:
    asyncio.run(approvals(store, str(uuid.uuid4())).run(agent, sys.argv[1]))
else:  # Each reply lands in its customer's thread.
    asyncio.run(Approvals.work(store, lambda *run: approvals(*run).resume(agent), all_subjects=True))
