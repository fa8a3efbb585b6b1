"""LangGraph: a checkpointer and a store. Extra: `langgraph`."""
