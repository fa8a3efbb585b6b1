import asyncio
import uuid

import pytest
from pydantic_ai import Agent, DeferredToolRequests, Tool
from pydantic_ai.conversation import Conversation
from pydantic_ai.conversation_store import ConversationConflict, InMemoryConversationStore
from pydantic_ai.messages import ToolCallPart

from tests.adapters.pydantic_models import scripted
from vendostore.adapters.pydantic_ai import Approvals, ThreadConversations, ThreadHistory

REFUND = [ToolCallPart("refund", {}, "c")]


def agent(*steps):
    tools = [Tool(lambda: "paid", name="refund", requires_approval=True)]
    return Agent(scripted(*steps), tools=tools, output_type=[str, DeferredToolRequests])


async def turn(conversations, id, reply, **options):
    conversation = await conversations.load(id) or Conversation(conversation_id=id)
    return await conversations.save(await agent(reply).run("Next.", conversation=conversation), **options)


def texts(messages):
    return [getattr(part, "content", "call") for message in messages for part in message.parts]


async def tour(open_store, id):
    """What a series of operations shows. Each has a store of its own, as another process would."""
    seen, copy = [], f"{id}-copy"

    async def look():
        for record in await open_store().list_conversations():
            loaded = await open_store().load(record.conversation_id)
            details = (record.title, record.metadata, record.scope, record.forked_from, len(record.branches))
            seen.append((texts(loaded.messages), loaded.usage, loaded.deferred_tool_requests, details))
        return await open_store().load(id)

    await turn(open_store(), id, "One.", scope="shop")
    paused = await turn(open_store(), id, REFUND)
    await open_store().branch(id, at=2, expected_revision=(await look()).revision)
    await turn(open_store(), id, "Two.")
    await open_store().fork(id, from_entry=paused[-1].id, new_conversation_id=copy)
    await open_store().update(id, title="Refunds", metadata={"a": 1}, expected_title=None)
    seen.append(
        [each.conversation_id for each in await open_store().list_conversations(scope="shop", limit=1)]
    )
    await open_store().branch(id, from_entry=paused[-1].id, expected_revision=(await look()).revision)
    await open_store().update(id, title=None)
    await look()
    seen.append(texts((await open_store().load(id, limit=1)).messages))
    seen.append(await open_store().load(id, scope="other"))
    seen.append(await open_store().read_entry(paused[0].id) == paused[0])
    await open_store().delete(id)
    return [*seen, await look()]


async def test_it_behaves_as_the_frameworks_own_store(store, thread_id):
    store.threads.append(str(uuid.uuid4()), [{"role": "user", "content": "Another framework's."}])
    memory = InMemoryConversationStore()
    assert await tour(lambda: ThreadConversations(store), thread_id) == await tour(lambda: memory, thread_id)


async def test_of_two_saves_from_one_revision_one_wins_and_none_revives_a_deleted_thread(store, thread_id):
    conversations = ThreadConversations(store)
    await turn(conversations, thread_id, "One.")
    loaded = await conversations.load(thread_id)
    results = [await agent(text).run("Next.", conversation=loaded) for text in "AB"]
    saves = await asyncio.gather(*map(conversations.save, results), return_exceptions=True)
    assert sorted(isinstance(each, ConversationConflict) for each in saves) == [False, True]
    assert len(store.threads.list(thread_id)) == 4
    store.threads.delete(thread_id)
    for result in results:
        with pytest.raises(ConversationConflict):
            await conversations.save(result)


async def test_it_shares_a_thread_with_the_plain_history(local, thread_id):
    conversations, history = ThreadConversations(local), ThreadHistory(local, thread_id)
    history.save(await agent("One.").run("First."))
    await turn(conversations, thread_id, "Dropped.")
    await conversations.branch(
        thread_id, at=2, expected_revision=(await conversations.load(thread_id)).revision
    )
    history.save(await agent("Two.").run("Second.", message_history=history.load()))
    assert texts((await conversations.load(thread_id)).messages) == ["First.", "One.", "Second.", "Two."]


@pytest.mark.parametrize("saved_first", [False, True])
async def test_a_run_from_the_plain_history_can_be_paused(local, thread_id, saved_first):
    history, approvals = ThreadHistory(local, thread_id), Approvals(local, thread_id)
    history.save(await agent("One.").run("First."))
    result = await agent(REFUND).run("Refund.", message_history=history.load())
    if saved_first:
        history.save(result)
    (call,) = await approvals.pause(result)
    local.elicitation.publish_result(call.id, None, {"status": "accept"})
    await approvals.resume(agent("Done."))
    assert texts(history.load()) == ["First.", "One.", "Refund.", "call", "paid", "Done."]
