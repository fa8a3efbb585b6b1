"""An MCP server whose tool refunds an order once a person approves: `python examples/mcp_refunds.py`."""

from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import InputRequiredResult

import vendostore
from vendostore.contract.questions import NO_CONTENT
from vendostore.mcp import inbox_link, present


def refund_server(store: vendostore.Vendostore, base_url: str, approver: str | None = None) -> MCPServer:
    """With an `approver`, that subject decides, and the user cannot."""
    server: MCPServer = MCPServer("refunds")

    async def pay(tool_input: dict[str, Any], answer: object) -> str:
        return f"Refunded {tool_input['euros']} EUR for order {tool_input['order']}."

    @server.tool()
    async def refund(order: int, euros: int, ctx: Context) -> str | InputRequiredResult:
        """Refund an order. A person must approve first."""
        message, arguments = f"Refund {euros} EUR for order {order}?", {"order": order, "euros": euros}
        # The same call again finds the same question, so a refund is asked about and paid at most once.
        # That also makes a decline or an expiry final: to ask anew, put an attempt number in the id.
        call = await store.elicitation.aset_pending_fallback(
            f"refund-{order}-{euros}",
            "refunds",
            "refund",
            arguments,
            message,
            NO_CONTENT,
            ttl_seconds=600,
            approver=approver,
        )
        question = await present(ctx, store, call)
        if isinstance(question, InputRequiredResult):
            return question
        if question.status == "pending":
            link = inbox_link(base_url, question)
            return f"Waiting for {approver or 'the user'} to approve at {link}. Then call this again."
        outcome = await store.elicitation.aresume(call.id, pay)
        if outcome.success:
            return str(outcome.result)
        if question.status == "accept":
            return f"Approved, but it is not known whether it was paid: {outcome.error}."
        return f"Not refunded: {outcome.error}." + (f" Reason: {outcome.reason}" if outcome.reason else "")

    return server


if __name__ == "__main__":
    with vendostore.open(subject="admin") as opened:
        refund_server(opened, "http://127.0.0.1:8000").run()
