"""A Pydantic AI agent that waits for `admin` at /inbox/. For a real model, set MODEL=openai:gpt-5."""

import os
import uuid

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.capabilities import ToolSearch
from pydantic_ai.models.function import FunctionModel

import vendostore
from vendostore.adapters.pydantic_ai import InboxApprovals, ThreadHistory, ToolsetSearch

calls = [ToolCallPart("search_tools", {"queries": ["money back"]}), ToolCallPart("refund", {"order": "A1"})]
scripted = FunctionModel(lambda *_: ModelResponse([calls.pop(0) if calls else TextPart("That is settled.")]))
store, thread_id = vendostore.open(subject="admin"), str(uuid.uuid4())
history, search = ThreadHistory(store, thread_id), ToolSearch[None](ToolsetSearch(store, "support"))
agent = Agent(os.environ.get("MODEL") or scripted, capabilities=[search, InboxApprovals(store, thread_id)])


@agent.tool_plain(requires_approval=True, defer_loading=True)
def refund(order: str) -> None:
    """Return the payment for an order."""
    print("Refunding", order)


result = agent.run_sync("I want my money back for order A1.", message_history=history.load())
history.save(result)
print(result.output, len(history.load()), "messages saved")
