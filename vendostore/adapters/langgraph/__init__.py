"""LangGraph: a checkpointer and a store. Extra: `langgraph`."""

from vendostore.adapters.langgraph.copying import copy_threads
from vendostore.adapters.langgraph.saver import VendostoreSaver

__all__ = ["VendostoreSaver", "copy_threads"]
