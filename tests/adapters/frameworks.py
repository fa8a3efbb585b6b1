"""One support agent in each framework. A step of its model is a text, a list of amounts, or an exception."""

import asyncio
import json
import uuid
from decimal import Decimal
from typing import Annotated

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool
from pydantic import Field
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from vendostore.adapters import langgraph, openai_agents
from vendostore.adapters import pydantic_ai as pydantic_adapter


class Framework:
    def __init__(self):
        self.paid = []
        self.on_refund = lambda: None
        self.order_pattern = None
        self.bank_replies = asyncio.Event()
        self.bank_replies.set()

    def stored_id(self, store, thread_id):
        return thread_id

    def prompt(self, text):
        return text

    async def discard(self, approvals):
        await approvals.discard()

    def tool(self):
        async def refund(euros: int, order: str):
            self.paid.append(euros)
            self.on_refund()
            await self.bank_replies.wait()
            return {"receipt": f"R-{euros}", "amount": Decimal(euros)}

        refund.__annotations__["order"] = Annotated[str, Field(pattern=self.order_pattern)]
        return refund

    def calls(self, amounts):
        return [(json.dumps({"euros": euros, "order": "A1"}), uuid.uuid4().hex) for euros in amounts]


class OpenAI(Framework):
    Approvals = openai_agents.Approvals

    def agent(self, *steps):
        self.model = ScriptedModel([self._step(each) for each in steps])
        tool = agents.function_tool(self.tool(), needs_approval=True)
        return agents.Agent(name="Support", model=self.model, tools=[tool])

    def run_by_hand(self, agent, store, thread_id):
        return agents.Runner.run(
            agent, "Refund me.", session=openai_agents.VendostoreSession(store, thread_id)
        )

    def heard(self):
        return str([item["output"] for item in self.model.last_call.input if "output" in item])

    def events(self, streamed):
        return streamed.stream_events()

    def calls_and_results(self, messages):
        kinds = ("function_call", "function_call_output")
        return [sorted(each["call_id"] for each in messages if each.get("type") == kind) for kind in kinds]

    def _step(self, step):
        if isinstance(step, list):
            return [function_call("refund", arguments, call_id=id) for arguments, id in self.calls(step)]
        return [assistant_message(step)] if isinstance(step, str) else step


class Pydantic(Framework):
    Approvals = pydantic_adapter.Approvals

    def agent(self, *steps):
        remaining = list(steps)

        def next_step(messages):
            self.messages = messages
            if isinstance(step := remaining.pop(0), Exception):
                raise step
            return step

        async def respond(messages, info):
            if isinstance(step := next_step(messages), str):
                return ModelResponse([TextPart(step)])
            return ModelResponse([ToolCallPart("refund", *call) for call in self.calls(step)])

        async def stream(messages, info):
            step = next_step(messages)
            if isinstance(step, list):
                calls = enumerate(self.calls(step))
                step = {at: DeltaToolCall("refund", text, tool_call_id=id) for at, (text, id) in calls}
            yield step

        return pydantic_ai.Agent(
            FunctionModel(respond, stream_function=stream),
            tools=[pydantic_ai.Tool(self.tool(), requires_approval=True)],
            output_type=[str, pydantic_ai.DeferredToolRequests],
        )

    def run_by_hand(self, agent, store, thread_id):
        return agent.run("Refund me.")

    def heard(self):
        return str(
            [part.content for each in self.messages for part in each.parts if part.part_kind == "tool-return"]
        )

    def events(self, streamed):
        return streamed

    def calls_and_results(self, messages):
        parts = [part for each in messages for part in each.get("parts", ())]
        kinds = ("tool-call", "tool-return")
        return [sorted(part["tool_call_id"] for part in parts if part["part_kind"] == kind) for kind in kinds]


class LangGraph(Framework):
    Approvals = langgraph.Approvals
    mode, serde = "batched", None

    def agent(self, *steps, checkpointed=True):
        remaining, framework = list(steps), self

        class Model(BaseChatModel):
            _llm_type = "scripted"

            def bind_tools(self, tools, **options):
                return self

            def _generate(self, messages, *more, **options):
                framework.messages = messages
                if isinstance(step := remaining.pop(0), Exception):
                    raise step
                amounts, text = ([], step) if isinstance(step, str) else (step, "")
                calls = [
                    {"name": "refund", "args": json.loads(given), "id": id}
                    for given, id in framework.calls(amounts)
                ]
                return ChatResult(generations=[ChatGeneration(message=AIMessage(text, tool_calls=calls))])

        return create_agent(
            Model(),
            [StructuredTool.from_function(coroutine=self.tool(), description="Refunds an order.")],
            middleware=[HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=self.mode)],
            checkpointer=langgraph.VendostoreSaver(self.store, serde=self.serde) if checkpointed else None,
        )

    def stored_id(self, store, thread_id):
        self.store = store
        return langgraph.VendostoreSaver(store).thread_id_of({"configurable": {"thread_id": thread_id}})

    def prompt(self, text):
        return {"messages": [text]}

    async def discard(self, approvals):
        await approvals.discard(self.agent())

    def heard(self):
        return str([each.content for each in self.messages if isinstance(each, ToolMessage)])

    def events(self, streamed):
        return streamed

    def calls_and_results(self, messages):
        calls = [call["id"] for each in messages for call in each.get("tool_calls", ())]
        return sorted(calls), sorted(each["tool_call_id"] for each in messages if each["type"] == "tool")


class LangGraphPerCall(LangGraph):
    mode = "per_call"
