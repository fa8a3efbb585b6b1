import dataclasses
from collections.abc import Sequence

from vendostore.client.decoding import load, load_all, load_optional
from vendostore.client.knowledge import metered
from vendostore.client.requests import given_to, path
from vendostore.client.transport import Transport
from vendostore.contract.codec import JsonObject
from vendostore.contract.knowledge import CallOptions
from vendostore.contract.tools import Tool, ToolHit, Tools, Toolset


class ToolsClient(Tools):
    def __init__(self, http: Transport) -> None:
        self._http = http

    def put(
        self,
        toolset: str,
        tools: Sequence[Tool | JsonObject],
        *,
        expected_revision: int | None = None,
        options: CallOptions | None = None,
    ) -> Toolset:
        batch = [_as_object(tool) for tool in tools] if isinstance(tools, list | tuple) else tools
        body = given_to(Tools.put, tools=batch, expected_revision=expected_revision)
        return load(Toolset, metered(self._http.send("PUT", _toolset(toolset), body), options))

    def get(self, toolset: str) -> Toolset | None:
        return load_optional(Toolset, self._http.find(_toolset(toolset)))

    def delete(self, toolset: str) -> None:
        self._http.send("DELETE", _toolset(toolset))

    def lookup(self, toolset: str, name: str) -> Tool | None:
        return load_optional(Tool, self._http.find(_toolset(toolset, path("/tools/{name}", name=name))))

    def search(
        self, toolset: str, query: str, k: int = 5, *, options: CallOptions | None = None
    ) -> list[ToolHit]:
        reply = self._http.send(
            "POST", _toolset(toolset, "/search"), given_to(Tools.search, query=query, k=k), repeatable=True
        )
        return load_all(ToolHit, metered(reply, options)["items"])


def _toolset(toolset: str, rest: str = "") -> str:
    return path("/toolsets/{toolset}", toolset=toolset) + rest


def _as_object(tool: object) -> object:
    if isinstance(tool, Tool):
        return {field.name: getattr(tool, field.name) for field in dataclasses.fields(Tool)}
    return tool
