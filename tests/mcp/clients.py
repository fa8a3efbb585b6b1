"""The official MCP client, and bare requests for what it would never send."""

import contextlib
import json

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

from tests.support.servers import bearer

MODERN = "2026-07-28"
AMOUNT = {
    "type": "object",
    "properties": {"euros": {"type": "integer", "maximum": 50}},
    "required": ["euros"],
}
QUESTION = {"session_id": "s1", "message": "Refund how much?", "requested_schema": AMOUNT}
LINK = {"session_id": "s1", "message": "Pay here.", "url": "https://pay.example.com/1"}


def http_client(key, headers=None, **options):
    return httpx2.AsyncClient(headers={**bearer(key), **(headers or {})}, timeout=70, verify=False, **options)


@contextlib.asynccontextmanager
async def connect(server, key, *, headers=None, transport=None, **options):
    async with (
        http_client(key, headers, transport=transport) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


class Person:
    """An elicitation callback that gives these replies in turn, then the last for ever."""

    def __init__(self, *replies):
        self.replies, self.shown = replies, []

    async def __call__(self, context, params):
        self.shown.append(params)
        return self.replies[min(len(self.shown), len(self.replies)) - 1]


def accept(**content):
    return ElicitResult(action="accept", content=content or None)


def value_of(result):
    assert not result.is_error, result.content[0].text
    return json.loads(result.content[0].text)


async def call(client, tool, /, **arguments):
    return value_of(await client.call_tool(tool, arguments))


async def refusal(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content[0].text
    return json.loads(result.content[0].text)["error"]


async def tool_names(client):
    return {tool.name for tool in (await client.list_tools()).tools}


async def one_round(client, arguments, previous=None, reply=None, tool="ask_user"):
    """One leg of a call, with `reply` as the response to what `previous` asked."""
    return await client.session.call_tool(
        tool,
        arguments,
        request_state=previous and previous.request_state,
        input_responses=reply and dict.fromkeys(previous.input_requests, reply),
        allow_input_required=True,
    )


async def post(http, server, method, params, version=MODERN, capabilities=None):
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    if method != "initialize":
        headers["MCP-Protocol-Version"] = version
    if version == MODERN:
        headers |= {"Mcp-Method": method, "Mcp-Name": params.get("name", "")}
        meta = {"protocolVersion": version, "clientCapabilities": capabilities or {}}
        params = {**params, "_meta": {f"io.modelcontextprotocol/{name}": meta[name] for name in meta}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    return await http.post(f"{server.url}/mcp", content=body, headers=headers)


async def shake_hands(http, server, version, capabilities):
    """Connect as a client of an older revision does. `http` then sends the session id, if it got one."""
    client = {"name": "old", "version": "1"}
    hello = {"protocolVersion": version, "capabilities": capabilities, "clientInfo": client}
    reply = await post(http, server, "initialize", hello, version)
    assert reply.json()["result"]["protocolVersion"] == version
    if "Mcp-Session-Id" in reply.headers:
        http.headers["Mcp-Session-Id"] = reply.headers["Mcp-Session-Id"]


async def post_call(http, server, tool, arguments, version=MODERN):
    reply = await post(http, server, "tools/call", {"name": tool, "arguments": arguments}, version)
    assert reply.status_code == 200, reply.text
    return json.loads(reply.json()["result"]["content"][0]["text"])
