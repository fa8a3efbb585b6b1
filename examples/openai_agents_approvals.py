"""A run that pauses until `admin` answers at /inbox/. For a real model, set OPENAI_API_KEY and MODEL."""

import asyncio
import os
import uuid

from agents import Agent, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

import vendostore
from vendostore.adapters.openai_agents import Approvals, VendostoreSession


@function_tool(needs_approval=True)
def refund(order: str) -> None:
    print("Refunding", order)


script = [[function_call("refund", {"order": "A1"}, call_id="1")], [assistant_message("That is settled.")]]
agent = Agent(name="Support", model=os.environ.get("MODEL") or ScriptedModel(script), tools=[refund])
store, thread_id = vendostore.open(subject="admin"), str(uuid.uuid4())
session, approvals = VendostoreSession(store, thread_id), Approvals(store, thread_id)

paused = asyncio.run(Runner.run(agent, "Refund order A1.", session=session))
print(len(asyncio.run(approvals.pause(paused))), "waiting in the inbox")
resumed = asyncio.run(approvals.resume(agent, session))  # Any process can do this, at any later time.
print((resumed or paused).final_output)
