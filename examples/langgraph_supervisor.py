"""Refunds that `admin` approves at /inbox/. Run it with a customer's message, and with none as the worker."""

import asyncio
import os
import sys
import uuid

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import FakeMessagesListChatModel as Scripted
from langchain_core.messages import AIMessage

import vendostore
from vendostore.adapters.langgraph import Approvals, VendostoreSaver


def refund(order: str, euros: int) -> None:
    """Pay an order back."""
    print("Refunding", euros, "for", order, flush=True)


def approvals(store: vendostore.Vendostore, thread_id: str) -> Approvals:
    return Approvals(store, thread_id, approver="admin", context="Policy: full refunds only within 30 days.")


call = {"name": "refund", "args": {"order": "A1", "euros": 40}, "id": "call-1"}
step = AIMessage("", tool_calls=[call]) if sys.argv[1:] else AIMessage("That is settled.")
scripted = type("Model", (Scripted,), {"bind_tools": lambda self, *_, **__: self})(responses=[step])
model = os.environ.get("MODEL") or scripted  # For a real model, set MODEL=openai:gpt-5.
store = vendostore.open(subject="customer")
saver, review = VendostoreSaver(store, subject_from="user_id"), HumanInTheLoopMiddleware({"refund": True})
agent = create_agent(model, [refund], middleware=[review], checkpointer=saver)

if sys.argv[1:]:
    asyncio.run(approvals(store, str(uuid.uuid4())).run(agent, {"messages": [sys.argv[1]]}))
else:  # Each reply lands in its customer's thread.
    asyncio.run(Approvals.work(store, lambda *run: approvals(*run).resume(agent), all_subjects=True))
