"""A LangGraph graph that answers from a session's entries."""

from langchain_core.language_models import ParrotFakeChatModel
from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

import vendostore
from vendostore.adapters.langchain import VendostoreVectorStore

model = ParrotFakeChatModel()  # Repeats its prompt. A real one: init_chat_model("openai:gpt-5")
notes = VendostoreVectorStore(vendostore.open(subject="admin"), "orders")
notes.add_texts(["Order A1 arrived three days late.", "Order B2 was paid by card."], ids=["A1", "B2"])


def retrieve(state: MessagesState) -> dict[str, list[BaseMessage]]:
    found = notes.as_retriever(search_kwargs={"k": 1}).invoke(state["messages"][-1].text)
    return {"messages": [HumanMessage(f"Answer from this note: {found[0].page_content}")]}


def answer(state: MessagesState) -> dict[str, list[BaseMessage]]:
    return {"messages": [model.invoke(state["messages"])]}


graph = StateGraph(MessagesState).add_sequence([retrieve, answer]).add_edge(START, "retrieve").compile()
print(graph.invoke({"messages": [HumanMessage("Which delivery was delayed?")]})["messages"][-1].text)
