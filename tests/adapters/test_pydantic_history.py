import asyncio

import pytest
from pydantic_ai import Agent, BinaryContent, RunContext
from pydantic_ai.capabilities import AbstractCapability, CompactionResult
from pydantic_ai.messages import CompactionPart, ModelRequest, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.test import TestModel

from tests.adapters.pydantic_models import parts, scripted
from vendostore import errors
from vendostore.adapters.pydantic_ai import ThreadHistory

IMAGE = BinaryContent(b"\x89PNG\x00\xff", media_type="image/png")


def track(order: str) -> dict:
    return {"zz": order, "b": 9007199254740993}


async def test_a_conversation_comes_back_as_it_was(store, thread_id):
    history = ThreadHistory(store, thread_id)
    model = scripted([ToolCallPart("track", {"order": "a\x00b"})], "Late.", "Sorry.")
    agent = Agent(model, tools=[track], system_prompt="Be brief.")
    for prompt in (["Where is this?", IMAGE], "  Again?  "):
        result = await agent.run(prompt, message_history=await history.aload())
        await history.asave(result)
    loaded = ThreadHistory(store, thread_id).load()
    assert len(loaded) == len(store.threads.list(thread_id)) == 6
    assert loaded[1:] == result.all_messages()[1:]
    text, image = parts(loaded, UserPromptPart)[0].content
    assert (text, image.data, image.media_type) == ("Where is this?", IMAGE.data, "image/png")


async def test_saving_a_run_twice_adds_it_once_and_runs_do_not_interleave(store, thread_id):
    history = ThreadHistory(store, thread_id)
    results = [await Agent(scripted("Yes.")).run("Same?") for _ in range(3)]
    await asyncio.gather(*map(history.asave, results * 2))
    runs = [message.run_id for message in history.load()]
    assert runs[0::2] == runs[1::2]
    assert sorted(runs[0::2]) == sorted(result.run_id for result in results)


async def test_a_streamed_run_is_saved_only_once_it_has_finished(store, thread_id):
    history = ThreadHistory(store, thread_id)
    async with Agent(TestModel(custom_output_text="Late.")).run_stream("Where?") as streamed:
        with pytest.raises(errors.Invalid, match="finished"):
            await history.asave(streamed)
        await streamed.get_output()
    await history.asave(streamed)
    assert history.load()[-1].text == "Late."


class Summarise(AbstractCapability):
    async def compact_history(self, ctx, request):
        part = CompactionPart(content="Summary.")
        messages = [ModelRequest([part]), *request.messages[-2:]]
        return CompactionResult(messages=messages, part=part, handler="summary", kept_from=1)


async def test_messages_summarised_during_a_run_are_still_saved(store, thread_id):
    def tidy(ctx: RunContext) -> str:
        ctx.request_compaction()
        return "ok"

    history = ThreadHistory(store, thread_id)
    model = scripted("Hello.", [ToolCallPart("tidy")], [ToolCallPart("tidy")], "Tidied.")
    agent = Agent(model, tools=[tidy], capabilities=[Summarise()])
    for prompt in ("Hi.", "Tidy up."):
        result = await agent.run(prompt, message_history=history.load())
        history.save(result)
    assert len(result.compactions) == 2
    assert [part.part_kind for message in history.load() for part in message.parts] == [
        *("user-prompt", "text", "user-prompt"),
        *("tool-call", "tool-return") * 2,
        "text",
    ]


async def test_another_subject_loads_nothing(store, stranger, thread_id):
    ThreadHistory(store, thread_id).save(await Agent(scripted("Secret.")).run("Tell me."))
    assert ThreadHistory(stranger, thread_id).load() == []


@pytest.mark.parametrize(
    ("value", "saved"), [("x\ud83d", "x\ud83d"), (float("nan"), None), (b"\xff", "_w==")]
)
async def test_an_awkward_tool_result_does_not_lose_the_turn(store, thread_id, value, saved):
    def fetch() -> object:
        return value

    history = ThreadHistory(store, thread_id)
    await history.asave(await Agent(scripted([ToolCallPart("fetch")], "Done."), tools=[fetch]).run("Go."))
    assert [part.content for part in parts(history.load(), ToolReturnPart)] == [saved]
