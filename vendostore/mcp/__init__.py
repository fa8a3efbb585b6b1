"""Durable questions for your own MCP tools, and the tools that `/mcp` serves. Needs no Django."""

from vendostore.mcp.asking import ask, inbox_link, present

__all__ = ["ask", "inbox_link", "present"]
