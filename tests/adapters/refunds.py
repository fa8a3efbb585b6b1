"""An OpenAI agent whose refunds need approval. As a program, it resumes a paused run when told to."""

import asyncio
import os
import sys

from agents import Agent, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

import vendostore
from vendostore.adapters.openai_agents import Approvals, VendostoreSession

DONE = [assistant_message("Done.")]


def refunds(*orders):
    """A model's step that calls `refund` for each order."""
    return [function_call("refund", {"order": order}, call_id=f"call-{order}") for order in orders]


def refund_agent(on_refund, *steps):
    @function_tool(needs_approval=True)
    async def refund(order: str) -> str:
        if pending := on_refund(order):
            await pending
        return f"refunded {order}"

    return Agent(name="Support", model=ScriptedModel(steps), tools=[refund])


if __name__ == "__main__":
    subject, thread_id, *url = sys.argv[1:]
    store = vendostore.connect(*url, os.environ["KEY"]) if url else vendostore.open(subject=subject)
    agent = refund_agent(lambda order: print("refunding", order), DONE)
    print("ready", flush=True)
    result = asyncio.run(Approvals(store, thread_id).resume(agent, VendostoreSession(store, thread_id)))
    print(result.final_output if result else "taken")
