"""What a tool of `/mcp` is, and what it is given."""

import inspect
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import cast

from mcp import types

from vendostore.contract.codec import JsonObject
from vendostore.contract.errors import Forbidden, NotFound
from vendostore.contract.fields import check_keys
from vendostore.contract.store import Scope, Vendostore
from vendostore.contract.twins import in_thread
from vendostore.mcp.asking import Wait
from vendostore.mcp.forms import ToolContext

Reply = JsonObject | types.InputRequiredResult
Function = Callable[..., Reply | Awaitable[Reply]]

SESSION_ID = {
    "type": "string",
    "description": 'A name for this task or conversation, without "/". Use the same one in every call.',
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Caller:
    """Who sent a request. `identity` is the same on every worker, and `base_url` leads to the inbox."""

    store: Vendostore
    scopes: Collection[str]
    identity: str
    base_url: str
    wait: Wait


@dataclass(frozen=True, slots=True)
class Call:
    caller: Caller
    ctx: ToolContext
    # What a client of an older revision said when it connected.
    declared_no_forms: bool

    @property
    def store(self) -> Vendostore:
        return self.caller.store


@dataclass(frozen=True, kw_only=True, slots=True)
class Tool:
    definition: types.Tool
    function: Function
    domain: str
    any_of: tuple[Scope, ...]
    # Says why this client may not use the tool, if so.
    veto: Callable[[Call], str | None] | None

    def refusal(self, call: Call) -> NotFound | Forbidden | None:
        """Why the tool is neither listed nor run for this caller."""
        if not hasattr(call.store, self.domain):
            return NotFound(f"This server does not have the app that {self.definition.name} needs.")
        if not any(scope in call.caller.scopes for scope in self.any_of):
            return Forbidden(f"This needs the scope {' or '.join(self.any_of)}.", scopes=list(self.any_of))
        reason = self.veto(call) if self.veto else None
        return Forbidden(reason) if reason else None

    async def run(self, call: Call, arguments: JsonObject) -> Reply:
        """Values reach the store untouched. Models send null for what they mean to leave out."""
        if refusal := self.refusal(call):
            raise refusal
        schema = self.definition.input_schema
        given = {name: value for name, value in arguments.items() if value is not None}
        check_keys(given, "", schema["properties"], schema["required"])
        if inspect.iscoroutinefunction(self.function):
            return cast(Reply, await self.function(call, **given))
        return cast(Reply, await in_thread(self.function, call, **given))


def tool(
    domain: str,
    *any_of: Scope,
    veto: Callable[[Call], str | None] | None = None,
    **properties: JsonObject,
) -> Callable[[Function], Tool]:
    """Make a tool of `function(call, **arguments)`. Its docstring is what the model reads."""

    def build(function: Function) -> Tool:
        parameters = inspect.signature(function).parameters
        defaults = {name: parameters[name].default for name in properties}
        for name, default in defaults.items():
            if default not in (None, inspect.Parameter.empty):
                properties[name] = {**properties[name], "default": default}
        schema = {
            "type": "object",
            "properties": properties,
            "required": [name for name, default in defaults.items() if default is inspect.Parameter.empty],
            "additionalProperties": False,
        }
        definition = types.Tool(
            name=function.__name__,
            description=inspect.getdoc(function),
            input_schema=schema,
            annotations=types.ToolAnnotations(read_only_hint="read" in any_of, open_world_hint=False),
        )
        return Tool(definition=definition, function=function, domain=domain, any_of=any_of, veto=veto)

    return build


def argument(kind: str, description: str, **keywords: object) -> JsonObject:
    return {"type": kind, "description": description, **keywords}
