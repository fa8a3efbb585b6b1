"""Pydantic AI: approvals in the inbox, tool search, and message history. Extra: `pydantic-ai`."""

from vendostore.adapters.pydantic_ai.approvals import InboxApprovals
from vendostore.adapters.pydantic_ai.history import ThreadHistory
from vendostore.adapters.pydantic_ai.tool_search import ToolsetSearch

__all__ = ["InboxApprovals", "ThreadHistory", "ToolsetSearch"]
