"""The OpenAI Agents SDK: a session, and approvals that outlive the process. Extra: `openai-agents`."""

from vendostore.adapters.openai_agents.approvals import Approvals
from vendostore.adapters.openai_agents.session import VendostoreSession

__all__ = ["Approvals", "VendostoreSession"]
