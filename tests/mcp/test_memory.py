"""The tools over blackboards, toolsets and transcripts."""

import json
import uuid

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import MCPError

from tests.mcp.clients import MODERN, call, connect, http_client, post_call, refusal
from vendostore.contract import wire
from vendostore.mcp.results import ITEM_BYTES, RESULT_BYTES, shrink

ODD = "a\x00b x\ud83d  😀 "


@pytest.fixture
def thread_id():
    return uuid.uuid4().hex


def is_bounded(value):
    return len(wire.dumps(value)) <= RESULT_BYTES + 200


async def test_what_is_remembered_is_recalled_by_meaning_and_fetched_by_key(server, agent_key):
    fact = {"content": "The parcel arrived four days behind schedule.", "metadata": {"kind": "fact"}}
    async with connect(server, agent_key) as client:
        await call(client, "remember", session_id="s1", content="Zoë likes green tea.", metadata=None)
        id = (await call(client, "remember", session_id="s1", identity_key="order:7", **fact))["id"]
        found = await client.call_tool("recall", {"session_id": "s1", "query": "which delivery was late?"})
        facts = await call(client, "recall", session_id="s1", query="tea", filter={"kind": "fact"})
        artifact = await call(client, "get_artifact", session_id="s1", identity_key="order:7")
        assert await call(client, "get_artifact", session_id="s1", identity_key="order:8") == {"found": False}
        assert (await call(client, "remember", session_id="s1", content="On time.", id=id))["revision"] == 2

    assert found.structured_content == json.loads(found.content[0].text)
    assert found.structured_content["items"][0]["id"] == id
    assert [hit["id"] for hit in facts["items"]] == [id]
    assert artifact["content"] == fact["content"]
    assert artifact["metadata"] == {"kind": "fact", "identity_key": "order:7"}


async def test_tools_are_found_with_their_schemas(server, agent_key, local):
    schema = {"type": "object", "properties": {"order": {"type": "integer"}}}
    tools = [
        {"name": "get_weather", "description": "The forecast for a city."},
        {"name": "refund_order", "description": "Pay a customer back.", "inputSchema": schema},
    ]
    local.tools.put("shop", tools)
    async with connect(server, agent_key) as client:
        [hit] = (await call(client, "search_tools", toolset="shop", query="return their money", k=1))["items"]
    assert (hit["name"], hit["input_schema"]) == ("refund_order", schema)


async def test_another_subjects_data_reads_as_absent(server, key, local, subject, thread_id):
    theirs = local.as_subject(f"not-{subject}")
    entry = theirs.knowledge.put("s1", "secret", {"identity_key": "k"})
    theirs.tools.put("shop", [{"name": "secret"}])
    theirs.threads.append(thread_id, [{"content": "secret"}])
    async with connect(server, key) as client:
        assert (await call(client, "recall", session_id="s1", query="secret"))["items"] == []
        assert (await call(client, "search_tools", toolset="shop", query="secret"))["items"] == []
        assert (await call(client, "read_thread", thread_id=thread_id))["items"] == []
        assert await call(client, "get_artifact", session_id="s1", identity_key="k") == {"found": False}
        assert await call(client, "get_artifact", session_id="s1", id=entry.id) == {"found": False}
        await call(client, "remember", session_id="s1", content="mine", id=entry.id)
    assert theirs.knowledge.get("s1", entry.id).content == "secret"


async def test_a_long_entry_is_recalled_as_a_passage_and_fetched_whole_in_parts(server, key, local):
    content = 'Ünï "quoted" \x01\n' * 5_000
    entry = local.knowledge.put("s1", content, {"notes": "n" * 60_000}, index=False)
    local.knowledge.put("s1", "Nothing to report today. " * 100 + "The vault code is 4471.")
    parts, offset = [], 0
    async with connect(server, key) as client:
        [hit] = (await call(client, "recall", session_id="s1", query="vault code"))["items"]
        while offset is not None:
            parts.append(await call(client, "get_artifact", session_id="s1", id=entry.id, offset=offset))
            offset = parts[-1]["next_offset"]
    assert "4471" in hit["passage"]
    assert "content" not in hit
    assert "".join(part["content"] for part in parts) == content
    assert all(is_bounded(part) and part["truncated"] == ["metadata"] for part in parts)


async def test_hits_that_do_not_fit_are_counted(server, key, local):
    local.knowledge.put_many("s1", [{"content": "note", "metadata": {"n": "n" * 9_000}}] * 30)
    async with connect(server, key) as client:
        found = await call(client, "recall", session_id="s1", query="note", k=30)
    assert is_bounded(found)
    assert 0 < found["omitted"] == 30 - len(found["items"]) < 30


async def test_paging_back_through_a_thread_gives_each_message_once(server, key, local, thread_id):
    messages = [{"id": f"m{n}", "content": "x" * (1_000_000 if n == 50 else n * 90)} for n in range(70)]
    local.threads.upsert_many(thread_id, messages)
    local.threads.delete_message(thread_id, "m33")
    async with connect(server, key) as client:
        pages = [await call(client, "read_thread", thread_id=thread_id)]
        while (before := pages[0]["next_before_seq"]) is not None:
            pages.insert(0, await call(client, "read_thread", thread_id=thread_id, before_seq=before))
        [alone] = (await call(client, "read_thread", thread_id=thread_id, last=1, before_seq=70))["items"]

    items = [item for page in pages for item in page["items"]]
    assert [item["seq"] for item in items] == [n for n in range(70) if n != 33]
    assert all(map(is_bounded, pages))
    assert all(item["message"] == messages[item["seq"]] or item["truncated"] == ["message"] for item in items)
    assert "truncated" in items[-1]
    assert alone == {"seq": 69, "message": messages[69]}


@pytest.mark.parametrize("version", [MODERN, "2025-06-18"])
async def test_nul_and_lone_surrogates_are_stored_and_returned_exactly(server, key, local, version):
    async with http_client(key) as http:
        id = (await post_call(http, server, "remember", {"session_id": "s1", "content": ODD}, version))["id"]
        read = await post_call(http, server, "get_artifact", {"session_id": "s1", "id": id}, version)
        refused = await post_call(http, server, "recall", {"session_id": "s1", ODD: 1}, version)
    assert read["content"] == local.knowledge.get("s1", id).content == ODD
    assert refused["error"]["details"] == {"field": ODD}


async def test_the_official_client_reads_exact_payloads(server, key, local, thread_id):
    message = {"zz": ODD, "b": {"yy": 1.0, "a": 2**70 + 1}}
    local.threads.append(thread_id, [message])
    async with connect(server, key) as client:
        [item] = (await call(client, "read_thread", thread_id=thread_id))["items"]
    assert repr(item["message"]) == repr(message)


async def test_a_wrong_argument_is_a_tool_error_that_names_it(server, key, local):
    question = local.elicitation.set_pending("other", "Go?", {"type": "object"})
    sound = {
        "remember": {"session_id": "s1", "content": "x"},
        "recall": {"session_id": "s1", "query": "x"},
        "get_artifact": {"session_id": "s1", "identity_key": "k"},
        "search_tools": {"toolset": "shop", "query": "x"},
        "read_thread": {"thread_id": "t"},
        "ask_user": {"session_id": "s1", "message": "Go?"},
        "wait_for_answer": {"question_id": question.id, "wait_seconds": 0},
        "relay_answer": {"question_id": question.id, "status": "accept"},
    }
    async with connect(server, key) as client:
        for tool in (await client.list_tools()).tools:
            jsonschema.validate(sound[tool.name], tool.input_schema)
            wrong = {name: [1] for name in [*tool.input_schema["properties"], "misspelt"]}
            for name, value in [*wrong.items(), *dict.fromkeys(tool.input_schema["required"]).items()]:
                error = await refusal(client, tool.name, **{**sound[tool.name], name: value})
                assert (error["code"], name in error["message"]) == ("invalid", True), (tool.name, error)
        with pytest.raises(MCPError, match="no tool 'no_such_tool'") as unknown:
            await client.call_tool("no_such_tool", {})
        assert unknown.value.code == -32602
    assert local.knowledge.scan("s1") == []
    assert local.elicitation.list().items == [question]


_text = st.builds(str.__mul__, st.text(st.characters(), max_size=4), st.integers(0, 3_000))


@given(st.dictionaries(st.sampled_from(["a", "content", "metadata"]), _text | st.lists(_text, max_size=3)))
def test_a_shrunk_item_fits_and_says_what_was_cut(item):
    shrunk = shrink(item, ITEM_BYTES)
    assert len(wire.dumps(shrunk)) <= ITEM_BYTES
    assert set(shrunk.get("truncated", ())) == {name for name in item if shrunk[name] != item[name]}
    assert all(value.startswith(shrunk[name]) for name, value in item.items() if isinstance(value, str))
