"""Small graphs, one for each way in which LangGraph stores a conversation."""

from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.graph import START, StateGraph
from langgraph.graph.message import add_messages


def add_each(messages, writes):
    for write in writes:
        messages = add_messages(messages, write)
    return messages


CHANNELS = {
    "add_messages": add_messages,
    "delta": DeltaChannel(add_each, snapshot_frequency=7),
    "transcript": TranscriptChannel,
}


def state_of(channel):
    return TypedDict("State", {"messages": Annotated[list, CHANNELS[channel]], "note": object}, total=False)


def echo(state):
    last = state["messages"][-1]
    return {"messages": [AIMessage(f"You said: {last.content}", id=f"re-{last.id}")]}


def chat(saver, channel="add_messages", node=echo):
    builder = StateGraph(state_of(channel))
    return builder.add_node("reply", node).add_edge(START, "reply").compile(checkpointer=saver)


def on(thread_id, **more):
    return {"configurable": {"thread_id": thread_id, **more}}


def say(graph, config, text, **options):
    return graph.invoke({"messages": [HumanMessage(text, id=text[:20])]}, config, **options)["messages"]


def texts(messages):
    return [each["content"] if isinstance(each, dict) else each.content for each in messages]
