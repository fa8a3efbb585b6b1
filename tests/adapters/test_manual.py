"""The adapters' pages leave the store, the agent and the model to the reader. Here they get them, and run."""

import ast
import asyncio
import re

import agents
import pydantic_ai
from agents.testing import assistant_message
from pydantic_ai.messages import ToolCallPart

from tests.adapters.pydantic_models import scripted
from tests.adapters.refunds import DONE, refund_agent, refunds
from tests.support.servers import ROOT
from tests.support.waiting import wait_until


async def run_fragments(page, store, **names):
    """Runs them in order while someone accepts every question, and gives the names that they leave."""
    text = (ROOT / "docs" / "adapters" / page).read_text()
    source = "\n".join(re.findall(r"^```py\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    code = compile(source, page, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    names["store"] = store
    running = asyncio.create_task(eval(code, names))

    def accept_until_done():
        for question in store.elicitation.list(status="pending").items:
            answering = store.as_subject(question.approver or question.subject).elicitation
            answering.publish_result(question.id, None, {"status": "accept"}, owner=question.subject)
        return running.done()

    await asyncio.to_thread(wait_until, accept_until_done, timeout=120)
    await running
    return names


async def test_the_openai_agents_page(local, thread_id):
    refunded = []
    agent = refund_agent(refunded.append, [assistant_message("On its way.")], refunds("A1", "B2"), DONE)
    names = await run_fragments(
        "openai-agents.md", local, thread_id=thread_id, agent=agent, Runner=agents.Runner
    )
    assert (names["result"].final_output, sorted(refunded)) == ("Done.", ["A1", "B2"])


async def test_the_pydantic_ai_page(local, thread_id):
    refunded = []

    def refund(order: str) -> None:
        refunded.append(order)

    approving = scripted(
        [ToolCallPart("refund", {"order": "A1"})],
        "Done.",
        [ToolCallPart("refund", {"order": "B2"})],
        "Done.",
        "Bye.",
    )
    await run_fragments(
        "pydantic-ai.md",
        local,
        Agent=pydantic_ai.Agent,
        agent=pydantic_ai.Agent(
            approving,
            tools=[pydantic_ai.Tool(refund, requires_approval=True)],
            output_type=[str, pydantic_ai.DeferredToolRequests],
        ),
        model=scripted([ToolCallPart("search_tools", {"queries": ["money back"]})], "Found it."),
        tools=[refund],
        prompt="I want my money back.",
        session_id="s1",
        thread_id=thread_id,
    )
    assert refunded == ["A1", "B2"]
    assert local.tools.lookup("support", "refund")
    assert len(local.threads.list(thread_id)) == 10
