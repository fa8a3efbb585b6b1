"""What an MCP client can be asked to show."""

from typing import Any

from mcp.server.mcpserver import Context
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitRequestURLParams
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from vendostore.contract.fields import storable
from vendostore.contract.questions import Mode, Question
from vendostore.mcp.form_schema import form_schema
from vendostore.mcp.surrogates import holds_surrogates

ToolContext = Context[Any, Any]


def is_modern(ctx: ToolContext) -> bool:
    """Older revisions elicit on the connection itself, which does not outlive a worker."""
    return ctx.protocol_version in MODERN_PROTOCOL_VERSIONS


def can_show(ctx: ToolContext, mode: Mode) -> bool:
    declared = ctx.client_capabilities.elicitation if ctx.client_capabilities else None
    return is_modern(ctx) and declared is not None and has_mode(declared.model_dump(), mode)


def has_mode(elicitation: object, mode: Mode) -> bool:
    """Whether a client's `elicitation` capability covers `mode`. One that names no mode has forms."""
    if not isinstance(elicitation, dict):
        return False
    return elicitation.get(mode) is not None or (mode == "form" and elicitation.get("url") is None)


def request_for(question: Question, notice: str = "") -> ElicitRequest | None:
    """The question as a client shows it, or None if its schema is beyond MCP's flat forms."""
    message = storable("\n\n".join(filter(None, (question.message, question.context, notice))))
    if question.url is not None:
        return ElicitRequest(params=ElicitRequestURLParams(message=message, url=question.url))
    schema = form_schema(question.requested_schema)
    if schema is None or holds_surrogates(schema):
        return None
    return ElicitRequest(params=ElicitRequestFormParams(message=message, requested_schema=schema))
