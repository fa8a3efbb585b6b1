"""Pydantic AI: conversations, approvals that outlive the process, and tool search. Extra: `pydantic-ai`."""

from vendostore.adapters.pydantic_ai.approvals import Approvals
from vendostore.adapters.pydantic_ai.conversations import ThreadConversations
from vendostore.adapters.pydantic_ai.history import ThreadHistory
from vendostore.adapters.pydantic_ai.inline import InboxApprovals
from vendostore.adapters.pydantic_ai.tool_search import ToolsetSearch

__all__ = ["Approvals", "InboxApprovals", "ThreadConversations", "ThreadHistory", "ToolsetSearch"]
