"""Uses every domain through whichever `vendostore` is installed: `python round_trip.py URL KEY`."""

import asyncio
import sys
import uuid

import vendostore
from vendostore.rag import KnowledgeRag, ToolsRag

HELLO = {"role": "user", "content": "Hello"}


def blocking(store):
    thread = store.threads.create(title="Refund")
    store.threads.append(thread.id, [HELLO])
    assert store.threads.messages(thread.id) == [HELLO]

    store.knowledge.put("vectors", "east", embedding=[1, 0])
    store.knowledge.put("vectors", "north", embedding=[0, 1])
    hits = store.knowledge.semantic_query("vectors", embedding=[0.1, 0.9])
    assert [hit.content for hit in hits] == ["north", "east"]

    notes = KnowledgeRag(store.knowledge, "notes")
    notes.write("The invoice is paid.")
    notes.write("Order 7 arrived three days late.", {"identity_key": "order:7"})
    assert notes.query("Which delivery was delayed?")[0].content == notes.get_artifact("order:7")

    tools = ToolsRag(store.tools, "shop")
    tools.replace([{"name": "track_order", "description": "Tells where an order is."}])
    assert [hit.name for hit in tools.query("Where is my parcel?")] == ["track_order"]

    question = store.elicitation.set_pending("notes", "Refund?")
    store.elicitation.publish_result(question.id, "notes", {"status": "decline"})
    assert store.elicitation.wait_result(question.id, 30).status == "decline"


async def awaiting(connected):
    async with connected as store:
        thread_id = str(uuid.uuid4())
        await store.threads.aappend(thread_id, [HELLO])
        assert await store.threads.amessages(thread_id) == [HELLO]
        assert "late" in (await KnowledgeRag(store.knowledge, "notes").aquery("delays"))[0].content

        question = await store.elicitation.aset_pending("notes", "Ship it?")
        waiting = asyncio.create_task(store.elicitation.await_result(question.id, 30))
        await asyncio.sleep(0.2)
        assert not waiting.done()
        await store.elicitation.apublish_result(question.id, "notes", {"status": "accept"})
        assert (await waiting).status == "accept"


if __name__ == "__main__":
    with vendostore.connect(*sys.argv[1:]) as connected:
        blocking(connected)
    asyncio.run(awaiting(vendostore.connect(*sys.argv[1:])))
    assert not {"django", "numpy"} & sys.modules.keys()
    print(vendostore.__file__)
