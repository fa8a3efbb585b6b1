"""An OpenAI agent that remembers. For a real model, set OPENAI_API_KEY and MODEL, such as gpt-5."""

import asyncio
import os
import uuid

from agents import Agent, Runner
from agents.testing import ScriptedModel, assistant_message

import vendostore
from vendostore.adapters.openai_agents import VendostoreSession

scripted = ScriptedModel([[assistant_message("Noted.")], [assistant_message("Your order is A1.")]])
agent = Agent(name="Support", model=os.environ.get("MODEL") or scripted)
store = vendostore.open(subject="admin")  # or vendostore.connect(url, key)
session = VendostoreSession(store, str(uuid.uuid4()))


async def main() -> None:
    for text in ("My order is A1.", "Which order is mine?"):
        print((await Runner.run(agent, text, session=session)).final_output)
    print(len(await session.get_items()), "items saved")


asyncio.run(main())
