from pydantic_ai import Agent, Tool
from pydantic_ai.capabilities import ToolSearch
from pydantic_ai.messages import ToolCallPart, ToolReturnPart

from tests.adapters.pydantic_models import parts, scripted
from vendostore.adapters.pydantic_ai import ToolsetSearch

CATALOGUE = {
    "refund_order": "Return a payment to the customer.",
    "get_forecast": "Tell the weather in a city.",
    "book_flight": "Reserve a seat on an aeroplane.",
    "translate": "Put a text into another language.",
}


async def search(store, queries, *steps, catalogue=CATALOGUE, k=1, max_results=10):
    """What the model's search found, and then what its calls gave."""
    tools = [
        Tool(lambda: "called", name=name, description=description, defer_loading=True)
        for name, description in catalogue.items()
    ]
    model = scripted([ToolCallPart("search_tools", {"queries": queries})], *steps, "Done.")
    capability = ToolSearch(strategy=ToolsetSearch(store, "support", k=k), max_results=max_results)
    result = await Agent(model, tools=tools, capabilities=[capability]).run("Help.")
    found, *results = (part.content for part in parts(result.all_messages(), ToolReturnPart))
    return [tool["name"] for tool in found["discovered_tools"]] + results


async def test_a_tool_is_found_by_meaning_and_can_then_be_called(store):
    assert await search(store, ["give my money back"], [ToolCallPart("refund_order")]) == [
        "refund_order",
        "called",
    ]


async def test_every_query_gets_its_best_tool_before_the_cut(store):
    queries = ["will it rain?", " ", "money back", "will it rain?"]
    assert await search(store, queries, k=3, max_results=2) == ["get_forecast", "refund_order"]


async def test_the_toolset_is_written_only_when_a_tool_changes(store):
    await search(store, ["rain"])
    await search(store, ["rain"])
    assert store.tools.get("support").revision == 1
    changed = {**CATALOGUE, "translate": "Bake a chocolate cake."}
    assert await search(store, ["dessert"], catalogue=changed) == ["translate"]
    assert store.tools.get("support").revision == 2


async def test_other_tools_in_the_toolset_stay_and_crowd_out_nothing(store):
    others = [{"name": f"money_back_{at}", "description": "Give my money back."} for at in range(8)]
    store.tools.put("support", [*others, {"name": "refund_order", "inputSchema": {}, "title": "Refund"}])
    assert await search(store, ["give my money back"]) == ["refund_order"]
    assert len(store.tools.get("support").tools) == 12
    assert store.tools.lookup("support", "refund_order").extra == {"title": "Refund"}


async def test_a_rival_that_makes_the_toolset_at_the_same_time_hides_no_tool(store, monkeypatch):
    real_search, rivals = store.tools.asearch, [[{"name": "bake", "description": "Bake a cake."}]]

    async def search_after_the_rivals_write(*arguments):
        # Having seen no toolset either, it has no revision to expect.
        if rivals:
            await store.tools.aput("support", rivals.pop())
        return await real_search(*arguments)

    monkeypatch.setattr(store.tools, "asearch", search_after_the_rivals_write)
    assert await search(store, ["give my money back"]) == ["refund_order"]
    assert {tool.name for tool in store.tools.get("support").tools} == {*CATALOGUE, "bake"}
