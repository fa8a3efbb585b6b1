"""LangGraph: a checkpointer, a store and interrupts in the inbox. Extra: `langgraph`."""

from vendostore.adapters.langgraph.approvals import Approvals
from vendostore.adapters.langgraph.copying import copy_threads
from vendostore.adapters.langgraph.saver import VendostoreSaver
from vendostore.adapters.langgraph.store import VendostoreStore

__all__ = ["Approvals", "VendostoreSaver", "VendostoreStore", "copy_threads"]
